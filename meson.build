project('degree', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

fs = import('fs')
cxx = meson.get_compiler('cpp')
# Without contraction, every back end rounds the shared scalar maths alike. Traps would keep comparisons scalar.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-Wno-missing-field-initializers',
  '-DDEGREE_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
if cxx.get_id() == 'gcc'
  # False alarms inside std::string and std::variant, and in sources that a unity build includes.
  add_project_arguments('-Wno-restrict', '-Wno-maybe-uninitialized', '-Wno-subobject-linkage', language: 'cpp')
endif
if host_machine.cpu_family() == 'x86_64'
  add_project_arguments('-march=x86-64-v2', language: 'cpp')
endif

if cxx.get_id() == 'gcc' and cxx.version().version_compare('<12')
  error('degree needs GCC 12 or later, and this is', cxx.version() + '; scripts/setup in a checkout installs one')
endif

includes = include_directories('.', 'include')
embed = find_program('scripts/embed.py')

libraries = {}
missing = []
foreach name : ['fmt', 'spdlog', 'nlohmann_json', 'openmp', 'threads', 'openblas', 'dl', 'zlib', 'libzstd', 'CLI11']
  libraries += {name: dependency(name, required: false)}
  missing += libraries[name].found() ? [] : name
endforeach
# Some builds of OpenBLAS hold LAPACKE.
holds_lapacke = libraries['openblas'].found() and cxx.has_function('LAPACKE_dgetrf', dependencies: libraries['openblas'])
lapacke = holds_lapacke ? declare_dependency() : dependency('lapacke', required: false)
missing += lapacke.found() ? [] : 'lapacke'
foreach name, header : {'Boost.Math': 'boost/math/distributions/normal.hpp', 'fast_float': 'fast_float/fast_float.h'}
  missing += cxx.has_header(header) ? [] : name
endforeach
if missing.length() > 0
  missing += find_program('pkg-config', 'pkgconf', required: false).found() ? [] : 'pkg-config'
  error('degree needs', ', '.join(missing) + '; scripts/setup in a checkout installs all that, with or without root')
endif

core_deps = [libraries['fmt'], libraries['spdlog']]
if get_option('static_cxx')
  # Their shared libraries would need the shared libstdc++.
  core_deps = [declare_dependency(compile_args: ['-DFMT_HEADER_ONLY', '-DSPDLOG_FMT_EXTERNAL'])]
  add_project_link_arguments('-static-libstdc++', '-Wl,--exclude-libs,libstdc++.a', language: 'cpp')
endif
foreach name : ['nlohmann_json', 'openmp', 'threads', 'openblas', 'dl', 'zlib', 'libzstd']
  core_deps += libraries[name]
endforeach
core_deps += lapacke

subdir('kernels')
subdir('context')
subdir('instructions')
subdir('src')

# Most of a file's compile time goes into templates that its neighbours use too, so a folder's files compile together.
# Names in anonymous namespaces must therefore differ within a folder.
files_per_unit = get_option('files_per_unit')
together = files_per_unit > 1 ? ['unity=on', f'unity_size=@files_per_unit@'] : []

folders = {}
foreach source : kernel_sources + context_sources + primitive_sources + instruction_sources + library_sources
  # The fuzzer replaces this one file when it links.
  folder = fs.name(source) == 'file_bytes.cpp' ? 'file_bytes' : fs.parent(source)
  folders += {folder: folders.get(folder, []) + source}
endforeach

fuzz_args = not get_option('fuzz') ? [] : [
  '-fsanitize=fuzzer,address,undefined,float-cast-overflow', '-fno-sanitize-recover=all', '-O1', '-g1',
  # ASan finds what this does, which would slow the build.
  '-fno-sanitize=object-size',
  '-D_GLIBCXX_ASSERTIONS', '-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION',
]

# No parser reaches these or the kernels, and instrumenting them would nearly double the build.
unfuzzed = [
  'context/device', 'context/matrix', 'context/memory', 'context/ranks', 'context/statistics',
  'instructions/primitives', 'src/api', 'src/arrow', 'src/dml', 'src/ir', 'src/passes', 'src/run',
]

core = []
if embedded_sources.length() > 0
  core += static_library('embedded', embedded_sources, gnu_symbol_visibility: 'hidden')
endif
foreach folder, sources : folders
  core += static_library(folder.underscorify(), sources,
    cpp_args: folder.startswith('kernels') or folder in unfuzzed ? [] : fuzz_args,
    include_directories: includes,
    implicit_include_directories: false,
    dependencies: [core_deps, folder.startswith('kernels/cuda') ? cuda_headers : []],
    gnu_symbol_visibility: 'inlineshidden',
    override_options: together,
  )
endforeach

# The program and the tests link the internals; host programs get only the public API.
core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: core_deps)

libdegree = shared_library('degree', link_whole: core, dependencies: core_deps, version: meson.project_version(),
  build_rpath: library_path, install_rpath: library_path, install: true)

# This runs once for a whole plan.
cold = together + (get_option('optimization') in ['2', '3'] ? ['optimization=1'] : [])
degree = executable('degree', cli_sources, dependencies: [core_dep, libraries['CLI11']],
  override_options: cold, build_rpath: library_path, install_rpath: library_path, install: true, install_tag: 'bin')

install_subdir('include/degree', install_dir: get_option('includedir'), install_tag: 'devel')
# Named by hand, so that the file does not ask hosts for the library's own dependencies.
import('pkgconfig').generate(
  name: 'degree',
  description: 'Runs Apache SystemDS plans on a GPU or the CPU',
  libraries: ['-L${libdir}', '-ldegree'],
)
subdir('scripts/cmake')

if get_option('python') != ''
  subdir('python')
endif

if get_option('tests')
  subdir('tests')
endif

if get_option('tests') or get_option('fuzz')
  subdir('tests/fuzz')
endif
