#pragma once

#include "kernels/cuda/launch_args.h"
#include "kernels/cuda/launcher.h"

// The parts of the CUDA back end. Each has the contract of its namesake in Backend, unless it states one.

namespace degree::core::cuda {

void cellwise(Launcher& launcher, CellOp op, const CellArgs& args, NumberType type);
void reduce(Launcher& launcher, Reduction reduction, Along along, const ReduceArgs& args);
/// Folds the parts of each line into the results that `args` names.
void finishLines(Launcher& launcher, Reduction reduction, const ReduceArgs& args, const Partials& partials);
void transpose(Launcher& launcher, DenseView in, void* out);
void countDigits(Launcher& launcher, const DigitCounts& pass);
/// How many copies of the bins a block keeps in shared memory; 0 if they do not fit.
int copiesOfBins(const Target& target, Index bins, bool areCounts);
void addToBins(Launcher& launcher, const TableTerms& terms, double* sums);
void addToBins(Launcher& launcher, const GroupTerms& terms, double* sums);
void runPortable(Launcher& launcher, const PortableKernel& kernel, const void* args, Index count, Index cost,
                 bool inTeams);
/// Returns false, having done nothing, if a row does not fit in a block's registers.
bool multiplyChainInOnePass(Launcher& launcher, const ChainArgs& args);
/// Likewise for a matrix that is not tall, or very narrow.
bool multiplyTallByVector(Launcher& launcher, Factor a, const void* vector, void* out);

/// Whether multiplyTallSelf takes a matrix of this size, and beats cuBLAS.
bool prefersTallSelf(const Target& target, Index rows, Index cols, bool isWeighted);
/// The upper triangle of t(x) · (weights * x) on the tensor cores. The weights may be null.
void multiplyTallSelf(Launcher& launcher, DenseView x, const void* weights, DenseView out);

bool canMultiplyInTiles(const Target& target);
/// How many multiplications that takes, with those of the padding.
double paddedMultiplications(Factor a, Factor b);
/// out = a · b or, with a scale, out += scale · a · b.
void multiplyInTiles(Launcher& launcher, Factor a, Factor b, DenseView out, std::optional<double> scaleToAdd);

std::unique_ptr<DenseLibrary> makeDenseLibrary(Launcher& launcher, const Speeds& speeds);
std::unique_ptr<SparseLibrary> makeSparseLibrary(Launcher& launcher, const Speeds& speeds);
std::unique_ptr<FactorLibrary> makeFactorLibrary(Launcher& launcher);

}  // namespace degree::core::cuda
