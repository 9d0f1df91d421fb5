#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cusparse.h>

#include "kernels/cuda/versions.h"

// What degree calls in the libraries that load on first use. A function that is left out here does not link. CUDA's
// runtime is linked statically, and needs no entries.

namespace degree::core::cuda {

DEGREE_LAZY(Driver, cuCtxGetCurrent);
DEGREE_LAZY(Driver, cuCtxSetCurrent);
DEGREE_LAZY(Driver, cuFuncSetAttribute);
DEGREE_LAZY(Driver, cuKernelGetFunction);
DEGREE_LAZY(Driver, cuLaunchCooperativeKernel);
DEGREE_LAZY(Driver, cuLaunchKernel);
DEGREE_LAZY(Driver, cuLibraryGetKernel);
DEGREE_LAZY(Driver, cuLibraryLoadData);
DEGREE_LAZY(Driver, cuLibraryUnload);
DEGREE_LAZY(Driver, cuOccupancyMaxActiveBlocksPerMultiprocessor);

DEGREE_LAZY(Blas, cublasCreate);
DEGREE_LAZY(Blas, cublasDestroy);
DEGREE_LAZY(Blas, cublasGetStatusName);
DEGREE_LAZY(Blas, cublasSetMathMode);
DEGREE_LAZY(Blas, cublasSetStream);
DEGREE_LAZY(Blas, cublasSetWorkspace);
DEGREE_LAZY(Blas, cublasDgeam_64);
DEGREE_LAZY(Blas, cublasSgeam_64);
DEGREE_LAZY(Blas, cublasDgemm_64);
DEGREE_LAZY(Blas, cublasSgemm_64);
DEGREE_LAZY(Blas, cublasDgemv_64);
DEGREE_LAZY(Blas, cublasSgemv_64);
DEGREE_LAZY(Blas, cublasDsyrk_64);
DEGREE_LAZY(Blas, cublasSsyrk_64);
DEGREE_LAZY(Blas, cublasDtrsm_64);
DEGREE_LAZY(Blas, cublasStrsm_64);
DEGREE_LAZY(Blas, cublasDtrsv_64);
DEGREE_LAZY(Blas, cublasStrsv_64);

DEGREE_LAZY(Sparse, cusparseCreate);
DEGREE_LAZY(Sparse, cusparseCreateCsr);
DEGREE_LAZY(Sparse, cusparseCreateDnMat);
DEGREE_LAZY(Sparse, cusparseCreateDnVec);
DEGREE_LAZY(Sparse, cusparseCreateMatDescr);
DEGREE_LAZY(Sparse, cusparseCsr2cscEx2);
DEGREE_LAZY(Sparse, cusparseCsr2cscEx2_bufferSize);
DEGREE_LAZY(Sparse, cusparseCsrSetPointers);
DEGREE_LAZY(Sparse, cusparseDenseToSparse_analysis);
DEGREE_LAZY(Sparse, cusparseDenseToSparse_bufferSize);
DEGREE_LAZY(Sparse, cusparseDenseToSparse_convert);
DEGREE_LAZY(Sparse, cusparseDestroy);
DEGREE_LAZY(Sparse, cusparseDestroyDnMat);
DEGREE_LAZY(Sparse, cusparseDestroyDnVec);
DEGREE_LAZY(Sparse, cusparseDestroyMatDescr);
DEGREE_LAZY(Sparse, cusparseDestroySpMat);
DEGREE_LAZY(Sparse, cusparseGetErrorName);
DEGREE_LAZY(Sparse, cusparseSetStream);
DEGREE_LAZY(Sparse, cusparseSpGEMM_compute);
DEGREE_LAZY(Sparse, cusparseSpGEMM_copy);
DEGREE_LAZY(Sparse, cusparseSpGEMM_createDescr);
DEGREE_LAZY(Sparse, cusparseSpGEMM_destroyDescr);
DEGREE_LAZY(Sparse, cusparseSpGEMM_workEstimation);
DEGREE_LAZY(Sparse, cusparseSpMM);
DEGREE_LAZY(Sparse, cusparseSpMM_bufferSize);
DEGREE_LAZY(Sparse, cusparseSpMV);
DEGREE_LAZY(Sparse, cusparseSpMV_bufferSize);
DEGREE_LAZY(Sparse, cusparseSpMatGetSize);
DEGREE_LAZY(Sparse, cusparseSparseToDense);
DEGREE_LAZY(Sparse, cusparseSparseToDense_bufferSize);
DEGREE_LAZY(Sparse, cusparseXcsrgeam2Nnz);
DEGREE_LAZY(Sparse, cusparseDcsrgeam2);
DEGREE_LAZY(Sparse, cusparseScsrgeam2);
DEGREE_LAZY(Sparse, cusparseDcsrgeam2_bufferSizeExt);
DEGREE_LAZY(Sparse, cusparseScsrgeam2_bufferSizeExt);

DEGREE_LAZY(Solver, cusolverDnCreate);
DEGREE_LAZY(Solver, cusolverDnCreateParams);
DEGREE_LAZY(Solver, cusolverDnDestroy);
DEGREE_LAZY(Solver, cusolverDnDestroyParams);
DEGREE_LAZY(Solver, cusolverDnSetStream);
DEGREE_LAZY(Solver, cusolverDnDgeqrf);
DEGREE_LAZY(Solver, cusolverDnSgeqrf);
DEGREE_LAZY(Solver, cusolverDnDgeqrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnSgeqrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnDgetrf);
DEGREE_LAZY(Solver, cusolverDnSgetrf);
DEGREE_LAZY(Solver, cusolverDnDgetrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnSgetrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnDormqr);
DEGREE_LAZY(Solver, cusolverDnSormqr);
DEGREE_LAZY(Solver, cusolverDnDormqr_bufferSize);
DEGREE_LAZY(Solver, cusolverDnSormqr_bufferSize);
DEGREE_LAZY(Solver, cusolverDnDpotrf);
DEGREE_LAZY(Solver, cusolverDnSpotrf);
DEGREE_LAZY(Solver, cusolverDnDpotrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnSpotrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnXgeev);
DEGREE_LAZY(Solver, cusolverDnXgeev_bufferSize);
DEGREE_LAZY(Solver, cusolverDnXgeqrf);
DEGREE_LAZY(Solver, cusolverDnXgeqrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnXgesvd);
DEGREE_LAZY(Solver, cusolverDnXgesvd_bufferSize);
DEGREE_LAZY(Solver, cusolverDnXgetrf);
DEGREE_LAZY(Solver, cusolverDnXgetrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnXpotrf);
DEGREE_LAZY(Solver, cusolverDnXpotrf_bufferSize);
DEGREE_LAZY(Solver, cusolverDnXsyevd);
DEGREE_LAZY(Solver, cusolverDnXsyevd_bufferSize);

DEGREE_LAZY(Compiler, nvrtcCompileProgram);
DEGREE_LAZY(Compiler, nvrtcCreateProgram);
DEGREE_LAZY(Compiler, nvrtcDestroyProgram);
DEGREE_LAZY(Compiler, nvrtcGetCUBIN);
DEGREE_LAZY(Compiler, nvrtcGetCUBINSize);
DEGREE_LAZY(Compiler, nvrtcGetErrorString);
DEGREE_LAZY(Compiler, nvrtcGetNumSupportedArchs);
DEGREE_LAZY(Compiler, nvrtcGetPTX);
DEGREE_LAZY(Compiler, nvrtcGetPTXSize);
DEGREE_LAZY(Compiler, nvrtcGetProgramLog);
DEGREE_LAZY(Compiler, nvrtcGetProgramLogSize);
DEGREE_LAZY(Compiler, nvrtcGetSupportedArchs);
DEGREE_LAZY(Compiler, nvrtcVersion);

}  // namespace degree::core::cuda
