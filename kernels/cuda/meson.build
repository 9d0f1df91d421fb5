# nvcc is driven by custom targets, since the kernels are modules for the kernel loader and not objects.
settings = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr().split('#$ TOP=')
# Debian's own package names no folder, and puts the headers and libraries among the system's.
toolkit = settings.length() > 1 ? settings[1].split('\n')[0] : '/usr/lib/cuda'
library_path = fs.is_dir(toolkit / 'lib64') ? toolkit / 'lib64' : toolkit / 'lib'

architectures = find_program('architectures.py')
chosen = run_command(architectures, nvcc, get_option('gpu_architectures'), check: true).stdout().split()
message('GPU architectures:', ' '.join(chosen))

nvcc_command = [
  nvcc, '-std=c++20', '-O3', '-fmad=false', '--expt-relaxed-constexpr', '-Xfatbin=-compress-all',
  '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'include',
  '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@',
]
gencode = []
foreach code : chosen
  gencode += '-gencode=arch=compute_@0@,code=@1@'.format(code.split('_')[1], code)
endforeach
# Only cards with double-precision tensor cores run the modules of products, and an older card's code could not use them.
tensor_gencode = ['-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=[sm_90,compute_90]']
if 'sm_100' in chosen
  tensor_gencode += '-gencode=arch=compute_100,code=sm_100'
endif

foreach module : ['cellwise', 'reduce', 'dense', 'portable', 'gram', 'products', 'small_factors', 'loops',
                  'systems', 'select', 'bins']
  image = custom_target(input: module + '.cu', output: module + '.fatbin', depfile: module + '.d',
    command: [nvcc_command, module in ['gram', 'products'] ? tensor_gencode : gencode, '--fatbin'])
  embedded_sources += custom_target(input: image, output: module + '_image.cpp',
    command: [embed, 'degreeModule_' + module, '@INPUT@', '@OUTPUT@'])
endforeach

# The headers that generated kernels include.
foreach header : ['../types.h', '../cell_math.h', '../reductions.h', '../generation.h', 'tensor_cores.cuh',
                  'fused/device.cuh', 'fused/draws.cuh', 'fused/grid.cuh', 'fused/tiles.cuh', 'fused/standard.cuh']
  embedded_sources += custom_target(input: header, output: fs.stem(header) + '_text.cpp',
    command: [embed, 'degreeHeader_' + fs.stem(header), '@INPUT@', '@OUTPUT@'])
endforeach

embedded_sources += custom_target(input: 'cub_calls.cu', output: 'cub_calls.o', depfile: 'cub_calls.d',
  command: [nvcc_command, gencode, '-c', '-Xcompiler=-fPIC,-fvisibility=hidden'])
kernel_sources += files(
  'allocators.cpp',
  'backend.cpp',
  'cards.cpp',
  'check.cpp',
  'convolver.cpp',
  'dense_library.cpp',
  'devices.cpp',
  'factorisations.cpp',
  'fused/capture_order.cpp',
  'fused/compiler.cpp',
  'fused/entries.cpp',
  'fused/fuser.cpp',
  'fused/generator.cpp',
  'fused/graph_loop.cpp',
  'fused/loop_layout.cpp',
  'fused/loop_module.cpp',
  'fused/persistent_loop.cpp',
  'fused/row_layout.cpp',
  'fused/rows.cpp',
  'fused/small.cpp',
  'fused/tiles.cpp',
  'fused/wide_rows.cpp',
  'gram.cpp',
  'kernels.cpp',
  'launcher.cpp',
  'libraries.cpp',
  'nccl.cpp',
  'products.cpp',
  'sparse_library.cpp',
)

# cuDNN is loaded when a plan needs it, so the build takes only its headers.
has_cudnn = cxx.has_header('cudnn.h', args: '-isystem' + toolkit / 'include')
kernel_sources += files(has_cudnn ? 'cudnn.cpp' : 'no_cudnn.cpp')

# The runtime loads the driver when it is first called, as libraries.cpp does all the rest.
core_deps += [cxx.find_library('cudart_static', dirs: library_path), cxx.find_library('rt')]
cuda_headers = declare_dependency(
  compile_args: ['-isystem' + toolkit / 'include', '-DDEGREE_GPU_CODES="@0@"'.format(' '.join(chosen))],
)
