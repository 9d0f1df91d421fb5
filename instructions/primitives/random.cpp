#include "instructions/primitives/random.h"

#include <fmt/core.h>

#include <numeric>
#include <random>

#include "context/matrix/entries.h"
#include "instructions/primitives/blocks.h"
#include "instructions/primitives/composer.h"
#include "instructions/primitives/exactness.h"
#include "instructions/primitives/shares.h"
#include "kernels/portable/seeds.h"

namespace degree::core {
namespace {

/// Whether SystemDS's estimate of its own memory use makes it store a block sparse, which changes how it draws.
bool storedSparse(Index rows, Index cols, double sparsity) {
  const auto cells = double(rows * cols);
  const double density = std::trunc(sparsity * double(rows) * double(cols)) / double(rows) / double(cols);
  if (density >= 0.4 || cols == 1) return false;
  if (density == 0) return true;
  const double nnz = std::ceil(density * double(rows) * double(cols));
  const double filledRows = std::min(double(rows), nnz);
  const double rowBytes = std::trunc(88 + 12 * std::max(4.0, nnz / filledRows));
  return 48 + 8 * double(rows) + filledRows * rowBytes < 96 + 8 * cells;
}

/// A block's Poisson draws. Each takes as many uniform numbers as it needs, so none can be made before the last.
class PoissonDraws {
 public:
  PoissonDraws(uint64_t seed, double mean) : well_(Well1024a::forCells(seed)), mean_(mean), floor_(std::exp(-mean)) {}

  double next() {
    constexpr double kLargestMultiplied = 40;
    if (mean_ >= kLargestMultiplied) {
      if (!engine_) engine_.emplace(well_.nextLong());
      return double(std::poisson_distribution<int64_t>(mean_)(*engine_));
    }
    int count = 0;
    for (double product = 1; count < 1000 * mean_ && (product *= well_.nextDouble()) >= floor_;) ++count;
    return count;
  }

 private:
  Well1024a well_;
  double mean_;
  double floor_;
  std::optional<std::mt19937_64> engine_;
};

/// Draws the seeds of a matrix's blocks a batch at a time, since a sparse matrix can have far more blocks than entries.
class BlockSeeder {
 public:
  BlockSeeder(const RandomRequest& request, const RandomBlocks& whole) : request_(request), whole_(whole) { restart(); }

  /// Calls visit(blocks) for batches that cover the rows [top, bottom), which start at a whole block and stand for a
  /// matrix of their own. The seeds are the host's.
  template <class Visit>
  void forEachBatch(Index top, Index bottom, Visit visit) {
    constexpr Index kBatchBlocks = Index{1} << 16;
    const Index begin = top / whole_.blockSize * whole_.across();
    const Index end = ceilDiv(bottom, whole_.blockSize) * whole_.across();
    if (begin < drawn_) restart();
    while (drawn_ < begin) next();
    RandomBlocks batch = whole_;
    batch.rows = bottom - top;
    for (std::vector<BlockSeeds> seeds; drawn_ < end;) {
      batch.first = drawn_ - begin;
      batch.count = std::min(kBatchBlocks, end - drawn_);
      seeds.resize(batch.count);
      for (BlockSeeds& block : seeds) block = next();
      batch.seeds = seeds.data();
      visit(batch);
    }
  }

 private:
  void restart() {
    well_ = Well1024a::forBlockSeeds(request_.seed);
    drawn_ = 0;
    counter_ = 0;
  }

  BlockSeeds next() {
    const RandomBlocks::Place at = whole_.place(drawn_++);
    BlockSeeds seeds{well_.nextLong(), 0, counter_, false};
    counter_ += CounterDraws::countersFor(at.height * at.width, whole_.normal);
    if (whole_.sparsity == 1) return seeds;
    const double first = request_.distribution == Distribution::Poisson
                             ? PoissonDraws(seeds.values, request_.mean).next()
                             : Draws(seeds, whole_.normal).at(0);
    seeds.positions = uint64_t(toInteger(first * 0x1p63));
    seeds.skips = storedSparse(at.height, at.width, whole_.sparsity);
    return seeds;
  }

  const RandomRequest& request_;
  RandomBlocks whole_;
  Well1024a well_;
  Index drawn_ = 0;
  uint64_t counter_ = 0;
};

Matrix drawPoisson(Device& device, const RandomRequest& request, BlockSeeder& seeder, Index top, Index bottom) {
  const Index rows = bottom - top;
  const bool full = request.sparsity == 1;
  std::vector<double> values(full ? rows * request.cols : 0);
  std::vector<Index> keys;
  seeder.forEachBatch(top, bottom, [&](const RandomBlocks& blocks) {
    for (Index block = 0; block < blocks.count; ++block) {
      PoissonDraws draws(blocks.seeds[block].values, request.mean);
      draws.next();
      blocks.walk(block, [&](Index cell, Index /*draw*/) {
        (full ? values[cell] : values.emplace_back()) = draws.next();
        if (!full) keys.push_back(cell);
      });
    }
  });
  if (full) return GPUObject::fromHost(device, {rows, request.cols, std::move(values), {}, {}});
  Entries entries(device, Index(keys.size()));
  device.upload(entries.keys(), NumberType::Int64, keys.data(), NumberType::Int64, entries.count());
  device.upload(entries.values(), device.cellType(), values.data(), NumberType::Float64, entries.count());
  return GPUObject::fromCsr(device, entries.toCsr(rows, request.cols));
}

/// Points the blocks at a copy of their seeds on the device, which the result owns.
Buffer uploadSeeds(Device& device, RandomBlocks& blocks) {
  const Index words = blocks.count * Index(sizeof(BlockSeeds) / sizeof(int64_t));
  Buffer buffer = device.allocate(words, NumberType::Int64);
  device.upload(buffer.data(), NumberType::Int64, blocks.seeds, NumberType::Int64, words);
  blocks.seeds = buffer.as<BlockSeeds>();
  return buffer;
}

Index costOfWalk(const RandomBlocks& blocks) {
  return 16 + Index(8 * blocks.sparsity * double(blocks.tallest() * std::min(blocks.blockSize, blocks.cols)));
}

Entries join(Device& device, std::vector<Entries> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  Index count = 0;
  for (const Entries& part : parts) count += part.count();
  Entries all(device, count);
  Index at = 0;
  for (const Entries& part : parts) {
    device.convert(all.keys(at), NumberType::Int64, part.keys(), NumberType::Int64, part.count());
    device.convert(all.values(at), device.cellType(), part.values(), device.cellType(), part.count());
    at += part.count();
  }
  return all;
}

Matrix drawSparse(Device& device, Index cols, BlockSeeder& seeder, Index top, Index bottom) {
  std::vector<Entries> parts;
  seeder.forEachBatch(top, bottom, [&](RandomBlocks blocks) {
    const Buffer seeds = uploadSeeds(device, blocks);
    const Buffer starts = device.allocate(blocks.count + 1, NumberType::Int64);
    device.forEach(CountRandomCells{blocks, starts.as<Index>()}, blocks.count, costOfWalk(blocks));
    const Entries& part = parts.emplace_back(device, device.scanCounts(starts.as<Index>(), blocks.count));
    device.forEach(ScatterRandomCells{blocks, starts.as<Index>(), part.keys(), part.values()}, blocks.count,
                   costOfWalk(blocks));
  });
  Entries entries = join(device, std::move(parts));
  return GPUObject::fromCsr(device, entries.toCsr(bottom - top, cols));
}

void fillBlocks(Device& device, const RandomBlocks& blocks, void* cells) {
  // An item first jumps to its place among the draws, so short rows share one, as long as there are enough items.
  const Index wanted = std::min<Index>(1024, blocks.rows * blocks.cols / 4096);
  const FillRandom kernel{blocks, cells, blocks.across() == 1 ? std::max<Index>(wanted / blocks.cols, 1) : 1};
  device.forEachInTeams(kernel, blocks.count * kernel.itemsPerBlock(),
                        kernel.rowsPerItem * std::min(blocks.blockSize, blocks.cols));
}

Matrix drawDense(Device& device, const RandomRequest& request, BlockSeeder& seeder, Index top, Index bottom) {
  const bool full = request.sparsity == 1;
  Matrix result = full ? GPUObject::allocateDense(device, bottom - top, request.cols)
                       : GPUObject::allocateFilled(device, bottom - top, request.cols, {});
  void* cells = result->acquireDenseWrite().data;
  seeder.forEachBatch(top, bottom, [&](RandomBlocks blocks) {
    const Buffer seeds = uploadSeeds(device, blocks);
    if (full) {
      fillBlocks(device, blocks, cells);
    } else {
      device.forEach(ScatterRandomCells{blocks, nullptr, nullptr, cells}, blocks.count, costOfWalk(blocks));
    }
  });
  return result;
}

RandomBlocks blocksOf(const RandomRequest& request) {
  using enum Distribution;
  const Distribution kind = request.distribution;
  return {.rows = request.rows,
          .cols = request.cols,
          .blockSize = std::min(request.blockSize, std::max(request.rows, request.cols)),
          .min = kind == Uniform ? request.min : 0,
          .range = kind == Uniform ? request.max - request.min : 1,
          .sparsity = request.sparsity,
          .logOfMiss = std::log(1 - request.sparsity),
          .normal = kind == Normal || kind == CounterNormal,
          .counterBased = kind == CounterUniform || kind == CounterNormal};
}

/// java.util.Random's nextInt(bound).
int32_t nextBelow(JavaRandom& random, int32_t bound) {
  if ((bound & (bound - 1)) == 0) return int32_t(int64_t{bound} * random.next(31) >> 31);
  while (true) {
    const int32_t bits = random.next(31);
    if (int64_t{bits} - bits % bound + (bound - 1) <= INT32_MAX) return bits % bound;
  }
}

uint64_t nextLongBelow(JavaRandom& random, uint64_t bound) {
  while (true) {
    const auto high = uint64_t(int64_t{random.next(32)}) << 32;
    const uint64_t bits = (high + uint64_t(int64_t{random.next(32)})) & INT64_MAX;
    if (bits - bits % bound + (bound - 1) <= INT64_MAX) return bits % bound;
  }
}

double rowBytesOf(const Device& device, const RandomRequest& request) {
  return double(request.cols) * std::min(double(device.cellBytes()), request.sparsity * double(device.cellBytes() + 4));
}

void checkRequest(Device& device, const RandomRequest& request) {
  const Index rows = request.rows;
  const Index cols = request.cols;
  const RandomBlocks whole = blocksOf(request);
  if (whole.counterBased && request.sparsity < 1) {
    throw RunError("cb_uniform and cb_normal take no sparsity below 1, for which SystemDS gives only zeros");
  }
  if (request.distribution == Distribution::CounterUniform && (request.min != 0 || request.max != 1))
    device.notice("rand with cb_uniform draws from 0 to 1 whatever its min and max, as in SystemDS");
  const Index size = whole.blockSize;
  constexpr Index kMostBlocks = Index{1} << 28;
  if (ceilDiv(rows, size) * whole.across() > kMostBlocks) {
    throw RunError(fmt::format("a random matrix of {} has more than 2^28 blocks of {}", formatShape(rows, cols), size));
  }
  // Drawing the seeds of a matrix that fits nowhere would take long.
  const double bytes =
      rowBytesOf(device, request) * double(rows) / (device.peers() != nullptr ? device.peers()->size() : 1);
  if (bytes > double(std::max(device.memory().limit(), hostMemoryBytes()))) device.memory().refuse(bytes);
}

Matrix drawRows(Device& device, const RandomRequest& request, BlockSeeder& seeder, Index top, Index bottom) {
  if (request.distribution == Distribution::Poisson) return drawPoisson(device, request, seeder, top, bottom);
  if (GPUObject::prefersSparse(bottom - top, request.cols, request.sparsity * double((bottom - top) * request.cols)))
    return drawSparse(device, request.cols, seeder, top, bottom);
  return drawDense(device, request, seeder, top, bottom);
}

bool needsNoHost(const RandomRequest& request) {
  return request.sparsity == 1 && request.distribution != Distribution::Poisson;
}

Matrix drawWithoutHost(Device& device, const RandomRequest& request, const Value& seed) {
  RandomBlocks blocks = blocksOf(request);
  blocks.count = ceilDiv(blocks.rows, blocks.blockSize) * blocks.across();
  const Buffer seeds = device.allocate(blocks.count * sizeof(BlockSeeds));
  const DeviceScalar* pending = pendingScalar(seed);
  device.forEach(SeedBlocks{blocks, pending != nullptr ? pending->data() : nullptr,
                            pending != nullptr ? 0 : toInteger(seed), seeds.as<BlockSeeds>()},
                 1);
  blocks.seeds = seeds.as<BlockSeeds>();
  Matrix result = GPUObject::allocateDense(device, request.rows, request.cols);
  fillBlocks(device, blocks, result->acquireDenseWrite().data);
  return result;
}

/// The rows start at a whole block.
Matrix draw(Device& device, RandomRequest request, const Value& seed, RowRange rows, bool inBands) {
  if (device.memory().isRecording() && needsNoHost(request)) return drawWithoutHost(device, request, seed);
  request.seed = toInteger(seed);
  const RandomBlocks whole = blocksOf(request);
  BlockSeeder seeder(request, whole);
  const auto band = [&](Device& where, Index top, Index bottom) {
    return drawRows(where, request, seeder, rows.top + top, rows.top + bottom);
  };
  return inBands ? streamBands(device, rows.rows(), rowBytesOf(device, request), whole.blockSize, band)
                 : band(device, 0, rows.rows());
}

/// Each rank draws the blocks that hold its rows.
std::optional<Value> drawOverRanks(Device& device, const RandomRequest& request, const Value& seed) {
  const double stored = request.sparsity * double(request.rows * request.cols);
  if (!device.peers()->isLarge(request.rows, stored)) return std::nullopt;
  return makeShares(device, request.rows, [&](RowRange own) {
    const Index size = blocksOf(request).blockSize;
    const RowRange blocks{own.top / size * size, std::min(ceilDiv(own.bottom, size) * size, request.rows)};
    const Matrix drawn = withinMemory(
        device, false, [&] { return draw(device, request, seed, blocks, false); },
        [&] { return draw(device, request, seed, blocks, true); });
    return slice(drawn, {own.top - blocks.top, own.bottom - blocks.top, 0, request.cols});
  });
}

FusionClass fusionOf(const RandomRequest& request) {
  const RandomBlocks blocks = blocksOf(request);
  // A pass takes all the seeds at once.
  constexpr Index kMostSeeds = Index{1} << 20;
  if (!needsNoHost(request) || blocks.counterBased || blocks.blockSize > Generation::kLargestBlock ||
      ceilDiv(blocks.rows, blocks.blockSize) * blocks.across() > kMostSeeds)
    return {};
  return {.is = FusionClass::Is::Generate,
          .generation = {blocks.normal ? Generation::Of::Normal : Generation::Of::Uniform, blocks.min, blocks.range,
                         blocks.blockSize}};
}

}  // namespace

Buffer seedBlocks(Device& device, const Generation& cells, Shape shape, int64_t seed) {
  RandomBlocks blocks = RandomBlocks::of(cells, shape.rows, shape.cols);
  std::vector<BlockSeeds> seeds(blocks.count);
  SeedBlocks{blocks, nullptr, seed, seeds.data()}.run<double>(0, HostTeam{});
  blocks.seeds = seeds.data();
  return uploadSeeds(device, blocks);
}

Term Composer::random(const RandomRequest& request, Term seed) {
  const Shape shape{request.rows, request.cols};
  if (shape.cells() == 0 || request.sparsity == 0) return fill(shape, 0.0);
  checkRequest(device, request);
  return applyForOne(
      {.name = "Random",
       .attributes = {double(request.distribution), request.min, request.max, double(request.blockSize)},
       .resultTypes = [=](const Types&) { return Types{needsNoHost(request) ? Type::dense(shape) : Type{}}; },
       .evaluate =
           [=](Device& where, Values& in) {
             return Values{draw(where, request, in[0], {0, shape.rows}, false)};
           },
       .evaluateByRows =
           [=](Device& where, Values& in) {
             return Values{draw(where, request, in[0], {0, shape.rows}, true)};
           },
       .evaluateOverRanks = [=](Device& where, Values& in) { return drawOverRanks(where, request, in[0]); },
       .fusion = fusionOf(request)},
      std::move(seed));
}

Term Composer::sample(Index range, Index size, bool withReplacement, Term seed) {
  return applyForOne({.name = "Sample",
                      .resultTypes = [](const Types&) { return Types{{}}; },
                      .evaluate =
                          [=](Device& where, Values& in) {
                            return Values{randomSample(where, range, size, withReplacement, toInteger(in[0]))};
                          }},
                     std::move(seed));
}

Matrix randomSample(Device& device, Index range, Index size, bool withReplacement, int64_t seed) {
  JavaRandom random(seed);
  std::vector<double> drawn(size);
  if (withReplacement) {
    for (double& number : drawn) number = double(1 + nextLongBelow(random, range));
  } else if (size > 0) {
    const auto count = int32_t(size);
    std::iota(drawn.begin(), drawn.end(), 1.0);
    for (Index next = size + 1; next <= range; ++next) {
      if (nextBelow(random, int32_t(next)) < count) drawn[nextBelow(random, count)] = double(next);
    }
    for (int32_t at = 0; at < count - 1; ++at) std::swap(drawn[at], drawn[at + nextBelow(random, count - at)]);
  }
  return requireExact(GPUObject::fromHost(device, {size, 1, std::move(drawn), {}, {}}), range);
}

}  // namespace degree::core
