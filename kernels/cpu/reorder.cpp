#include <array>
#include <vector>

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/parallel.h"
#include "kernels/digit_counts.h"

namespace degree::core::cpu {
namespace {

template <class T>
void transposeTiles(const T* in, Index rows, Index cols, T* out) {
  constexpr Index kTile = 32;
  const Index across = ceilDiv(cols, kTile);
  forEachRange(ceilDiv(rows, kTile) * across, kTile * kTile, [&](Index begin, Index end) {
    for (Index tile = begin; tile < end; ++tile) {
      const Index top = tile / across * kTile;
      const Index left = tile % across * kTile;
      for (Index col = left; col < std::min(cols, left + kTile); ++col) {
        for (Index row = top; row < std::min(rows, top + kTile); ++row) out[col * rows + row] = in[row * cols + col];
      }
    }
  });
}

template <size_t size>
using Bytes = std::array<std::byte, size>;

template <class Value>
void radixSort(BackendServices& services, uint64_t* keys, Value* values, Index count, int keyBits) {
  const int digitBits = count < 4096 ? 6 : 11;
  const Index digits = Index{1} << digitBits;
  const Buffer spareKeys = services.allocate(count * sizeof(uint64_t));
  const Buffer spareValues = services.allocate(count * sizeof(Value));
  uint64_t* fromKeys = keys;
  Value* fromValues = values;
  auto* toKeys = spareKeys.as<uint64_t>();
  auto* toValues = spareValues.as<Value>();
  const int parts = threadsFor(count, 1);
  for (int shift = 0; shift < keyBits; shift += digitBits) {
    std::vector<Index> places(parts * digits);
    const auto slot = [&](int part, Index at) { return part * digits + Index(fromKeys[at] >> shift & (digits - 1)); };
    forEachPart(parts, count, [&](int part, Index begin, Index end) {
      for (Index at = begin; at < end; ++at) ++places[slot(part, at)];
    });
    Index next = 0;
    for (Index digit = 0; digit < digits; ++digit) {
      for (int part = 0; part < parts; ++part) next += std::exchange(places[part * digits + digit], next);
    }
    forEachPart(parts, count, [&](int part, Index begin, Index end) {
      for (Index at = begin; at < end; ++at) {
        const Index place = places[slot(part, at)]++;
        toKeys[place] = fromKeys[at];
        toValues[place] = fromValues[at];
      }
    });
    std::swap(fromKeys, toKeys);
    std::swap(fromValues, toValues);
  }
  if (fromKeys != keys) {
    std::copy_n(fromKeys, count, keys);
    std::copy_n(fromValues, count, values);
  }
}

template <class T>
void countDigitsOf(const DigitCounts pass) {
  forEachPart(threadsFor(pass.count, 1), pass.count, [pass](int /*part*/, Index begin, Index end) {
    const uint64_t firstKey = pass.searches[0].key;
    const uint64_t secondKey = pass.searches[1].key;
    std::array<Index, DigitCounts::kBins> bins{};
    for (Index at = begin; at < end; ++at) {
      if (const int bin = pass.binOf(static_cast<const T*>(pass.cells)[at], firstKey, secondKey); bin >= 0) ++bins[bin];
    }
    for (int bin = 0; bin < DigitCounts::kBins; ++bin) {
      if (bins[bin] != 0) std::atomic_ref(pass.bins[bin]).fetch_add(bins[bin], std::memory_order_relaxed);
    }
  });
  for (int search = 0; search < DigitCounts::kSearches; ++search) {
    Index below = 0;
    for (int digit = 0; digit < DigitCounts::kDigits; ++digit) {
      pass.offer(search, digit, below, pass.binsOf(search)[digit]);
      below += pass.binsOf(search)[digit];
    }
  }
}

}  // namespace

void transpose(DenseView in, void* out, NumberType type) {
  if (type == NumberType::Float64) {
    transposeTiles(static_cast<const double*>(in.data), in.rows, in.cols, static_cast<double*>(out));
  } else {
    transposeTiles(static_cast<const float*>(in.data), in.rows, in.cols, static_cast<float*>(out));
  }
}

void countDigits(const DigitCounts& pass, NumberType type) {
  (type == NumberType::Float64 ? countDigitsOf<double> : countDigitsOf<float>)(pass);
}

void sortByKey(BackendServices& services, uint64_t* keys, void* values, size_t valueBytes, Index count, int keyBits) {
  if (valueBytes == 8) {
    radixSort(services, keys, static_cast<Bytes<8>*>(values), count, keyBits);
  } else {
    radixSort(services, keys, static_cast<Bytes<4>*>(values), count, keyBits);
  }
}

}  // namespace degree::core::cpu
