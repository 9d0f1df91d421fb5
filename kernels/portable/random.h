#pragma once

#include <cmath>

#include "kernels/generation.h"
#include "kernels/portable/kernel.h"

// SystemDS's random matrices. Each block has two streams of java.util.Random: one for values, one for positions.
// A counter-based distribution takes its values from Philox instead.

namespace degree::core {

/// A block's uniform or normal draws. Draw 0 seeds the positions, so cells start at draw 1.
class Draws {
 public:
  DEGREE_HD Draws(const BlockSeeds& seeds, bool normal) : random_(seeds.values), normal_(normal) {}

  /// `draw` must not decrease from call to call.
  DEGREE_HD double at(Index draw) {
    const Index step = 2 * (normal_ ? draw & ~Index{1} : draw);
    random_.skip(step - step_);
    step_ = step;
    JavaRandom ahead = random_;
    const double uniform = ahead.nextDouble();
    return normal_ ? NormalPair(uniform, ahead.nextDouble()).at((draw & 1) != 0) : uniform;
  }

 private:
  JavaRandom random_;
  Index step_ = 0;
  bool normal_;
};

/// Likewise from Philox4x64-10 of Salmon, Moraes, Dror and Shaw, which gives four draws for each value of a counter.
class CounterDraws {
 public:
  DEGREE_HD CounterDraws(const BlockSeeds& seeds, bool normal)
      : key_(seeds.values), firstCounter_(seeds.counter), normal_(normal) {}

  /// How far a block of so many cells moves the counter. It does not count a value that it uses in part.
  DEGREE_HD static Index countersFor(Index cells, bool normal) { return (cells + (normal ? cells % 2 : 0)) / 4; }

  DEGREE_HD double at(Index draw) {
    const Index cell = draw - 1;
    if (cell / 4 != group_) encrypt(cell / 4);
    return normal_ ? NormalPair(uniform(cell & 2), uniform((cell & 2) + 1)).at((cell & 1) != 0) : uniform(cell & 3);
  }

 private:
  DEGREE_HD double uniform(Index word) const { return double(int64_t(words_[word])) * 0x1p-64 + 0.5; }

  DEGREE_HD void encrypt(Index group) {
    group_ = group;
    words_[0] = firstCounter_ + uint64_t(group);
    words_[1] = words_[2] = words_[3] = 0;
    for (uint64_t round = 0; round < 10; ++round) {
      const __uint128_t first = __uint128_t{words_[0]} * 0xD2E7470EE14C6C93;
      const __uint128_t second = __uint128_t{words_[2]} * 0xCA5A826395121157;
      words_[0] = uint64_t(second >> 64) ^ words_[1] ^ (key_ + round * 0x9E3779B97F4A7C15);
      words_[1] = uint64_t(second);
      words_[2] = uint64_t(first >> 64) ^ words_[3] ^ (key_ + round * 0xBB67AE8584CAA73B);
      words_[3] = uint64_t(first);
    }
  }

  uint64_t key_;
  uint64_t firstCounter_;
  Index group_ = -1;
  uint64_t words_[4] = {};
  bool normal_;
};

/// A run of a matrix's blocks, which are in row-major order. They are numbered from the run's first.
struct RandomBlocks {
  Index rows;
  Index cols;
  Index blockSize;
  double min;
  double range;
  double sparsity;
  double logOfMiss;  ///< log(1 - sparsity)
  bool normal;
  bool counterBased;
  Index first = 0;
  Index count = 0;
  const BlockSeeds* seeds = nullptr;

  struct Place {
    Index corner;  ///< The row-major position in the matrix of the block's first cell.
    Index height;
    Index width;
  };

  /// All blocks of a random matrix.
  static RandomBlocks of(const Generation& cells, Index rows, Index cols) {
    return {.rows = rows,
            .cols = cols,
            .blockSize = cells.blockSize,
            .min = cells.offset,
            .range = cells.scale,
            .sparsity = 1,
            .normal = cells.of == Generation::Of::Normal,
            .count = ceilDiv(rows, cells.blockSize) * ceilDiv(cols, cells.blockSize)};
  }

  DEGREE_HD Index across() const { return ceilDiv(cols, blockSize); }
  DEGREE_HD Index tallest() const { return lesser(blockSize, rows); }

  DEGREE_HD Place place(Index block) const {
    const Index top = (first + block) / across() * blockSize;
    const Index left = (first + block) % across() * blockSize;
    return {top * cols + left, lesser(blockSize, rows - top), lesser(blockSize, cols - left)};
  }

  /// Calls visit(cell, draw) for each chosen cell of a block, with the cell's row-major position in the matrix.
  template <class Visit>
  DEGREE_HD void walk(Index block, Visit visit) const {
    const Place at = place(block);
    const Index cells = at.height * at.width;
    const bool skips = seeds[block].skips;
    JavaRandom positions(seeds[block].positions);
    for (Index passed = 0, draw = 1; passed < cells;) {
      const double uniform = positions.nextDouble();
      const double gap = skips ? std::ceil(std::log(uniform) / logOfMiss) : 1;
      if (!(gap >= 1 && gap <= double(cells - passed))) break;
      passed += Index(gap);
      if (skips || uniform <= sparsity)
        visit(at.corner + (passed - 1) / at.width * cols + (passed - 1) % at.width, draw++);
    }
  }
};

/// Item: one row of one block of a matrix without zeros, or several rows of a narrow matrix, whose draws follow each
/// other. Each block has as many items as the tallest.
struct FillRandom {
  RandomBlocks blocks;
  void* out;
  Index rowsPerItem = 1;

  DEGREE_HD Index itemsPerBlock() const { return ceilDiv(blocks.tallest(), rowsPerItem); }

  template <class T, class Team>
  DEGREE_HD void run(Index item, Team team) const {
    const Index block = item / itemsPerBlock();
    const Index row = item % itemsPerBlock() * rowsPerItem;
    const RandomBlocks::Place at = blocks.place(block);
    if (row >= at.height) return;
    fillRun(block, row * at.width, lesser(rowsPerItem, at.height - row) * at.width,
            static_cast<T*>(out) + at.corner + row * blocks.cols, team);
  }

  /// Writes `count` cells of a block, from its row-major position `first`.
  template <class T, class Team>
  DEGREE_HD void fillRun(Index block, Index first, Index count, T* cells, Team team) const {
    const auto store = [&](Index at, double draw) { cells[at] = static_cast<T>(blocks.min + blocks.range * draw); };
    if (!blocks.counterBased) return drawInPairs(blocks.seeds[block], 1 + first, count, team, store);
    CounterDraws draws(blocks.seeds[block], blocks.normal);
    for (Index at = team.lane(); at < count; at += team.size()) store(at, draws.at(1 + first + at));
  }

  /// Gives what Draws does, with half of its logarithms and one jump to the lane's next pair.
  template <class Team, class Store>
  DEGREE_HD void drawInPairs(const BlockSeeds& seeds, Index firstDraw, Index width, Team team, Store store) const {
    Index col = 2 * team.lane() - firstDraw % 2;
    JavaRandom random(seeds.values);
    random.skip(2 * (firstDraw + col));
    const JavaRandom::Jump pastOthers = JavaRandom::jumpOf(4 * (team.size() - 1));
    for (; col < width; col += 2 * team.size(), random.take(pastOthers)) {
      double former = random.nextDouble();
      double latter = random.nextDouble();
      if (blocks.normal) {
        const NormalPair pair(former, latter);
        former = pair.at(false);
        latter = pair.at(true);
      }
      if (col >= 0) store(col, former);
      if (col + 1 < width) store(col + 1, latter);
    }
  }
};
DEGREE_PORTABLE_KERNEL(FillRandom);

/// Item: a block.
struct CountRandomCells {
  RandomBlocks blocks;
  Index* counts;

  template <class T, class Team>
  DEGREE_HD void run(Index block, Team /*team*/) const {
    Index count = 0;
    blocks.walk(block, [&](Index /*cell*/, Index /*draw*/) { ++count; });
    counts[block] = count;
  }
};
DEGREE_PORTABLE_KERNEL(CountRandomCells);

/// Item: a block. Writes entries from `starts` on or, without keys, cells of a dense matrix.
struct ScatterRandomCells {
  RandomBlocks blocks;
  const Index* starts;
  uint64_t* keys;
  void* values;

  template <class T, class Team>
  DEGREE_HD void run(Index block, Team /*team*/) const {
    Draws draws(blocks.seeds[block], blocks.normal);
    blocks.walk(block, [&](Index cell, Index draw) {
      const Index at = keys != nullptr ? starts[block] + draw - 1 : cell;
      if (keys != nullptr) keys[at] = cell;
      static_cast<T*>(values)[at] = static_cast<T>(blocks.min + blocks.range * draws.at(draw));
    });
  }
};
DEGREE_PORTABLE_KERNEL(ScatterRandomCells);

}  // namespace degree::core
