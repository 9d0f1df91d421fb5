#pragma once

#include "kernels/portable/random.h"

namespace degree::core {

/// The WELL1024a generator of Panneton, L'Ecuyer and Matsumoto.
class Well1024a {
 public:
  /// As SystemDS seeds the one that seeds a matrix's blocks.
  DEGREE_HD static Well1024a forBlockSeeds(int64_t seed) {
    Well1024a well;
    JavaRandom random(seed);
    for (uint32_t& word : well.state_) word = uint32_t(random.next(32));
    return well;
  }

  /// As Commons Math seeds one from a long.
  static Well1024a forCells(uint64_t seed) {
    Well1024a well;
    well.state_[0] = uint32_t(seed >> 32);
    well.state_[1] = uint32_t(seed);
    for (size_t at = 2; at < 32; ++at) {
      const int64_t earlier = int32_t(well.state_[at - 2]);
      well.state_[at] = uint32_t(1812433253 * (earlier ^ earlier >> 30) + int64_t(at));
    }
    return well;
  }

  DEGREE_HD uint64_t nextLong() {
    const uint64_t high = next();
    return high << 32 | next();
  }

  double nextDouble() {
    const uint64_t high = next() >> 6;
    return double(high << 26 | next() >> 6) * 0x1p-52;
  }

 private:
  DEGREE_HD uint32_t& at(unsigned offset) { return state_[(position_ + offset) % 32]; }

  DEGREE_HD uint32_t next() {
    const uint32_t z0 = at(31);
    const uint32_t z1 = at(0) ^ at(3) ^ at(3) >> 8;
    const uint32_t z2 = at(24) ^ at(24) << 19 ^ at(10) ^ at(10) << 14;
    at(0) = z1 ^ z2;
    at(31) = z0 ^ z0 << 11 ^ z1 ^ z1 << 7 ^ z2 ^ z2 << 13;
    position_ = (position_ + 31) % 32;
    return at(0);
  }

  uint32_t state_[32] = {};
  unsigned position_ = 0;
};

/// One item. The seeds of all blocks of a matrix without zeros, where the host cannot supply them.
struct SeedBlocks {
  RandomBlocks blocks;
  const double* seedOnDevice;  ///< Or null.
  int64_t seed;
  BlockSeeds* out;

  template <class T, class Team>
  DEGREE_HD void run(Index /*item*/, Team /*team*/) const {
    Well1024a well = Well1024a::forBlockSeeds(seedOnDevice != nullptr ? int64_t(*seedOnDevice) : seed);
    uint64_t counter = 0;
    for (Index block = 0; block < blocks.count; ++block) {
      out[block] = {well.nextLong(), 0, counter, false};
      if (blocks.counterBased)
        counter += CounterDraws::countersFor(blocks.place(block).height * blocks.place(block).width, blocks.normal);
    }
  }
};
DEGREE_PORTABLE_KERNEL(SeedBlocks);

/// One item. Steps the SplitMix64 generator of Steele, Lea and Flood, and gives 50 of its bits.
struct NextSeed {
  uint64_t* state;
  double* seed;

  template <class T, class Team>
  DEGREE_HD void run(Index /*item*/, Team /*team*/) const {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    *seed = double((bits ^ bits >> 31) >> 14);
  }
};
DEGREE_PORTABLE_KERNEL(NextSeed);

}  // namespace degree::core
