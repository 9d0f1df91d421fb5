#include <algorithm>
#include <bit>

#include "kernels/cuda/fused/generator.h"

// A warp takes a row of the sparse matrix, and each team in it some stored cells at a time. A team reads a cell's row
// of the side matrix once, for the sampled product and for the product that follows it.
// A long row would keep its warp busy after all others have ended, so the whole block takes it in a later turn. Such
// rows are often neighbours, so a block's rows lie far apart.

namespace degree::core::cuda {
namespace {

using fused::Kind;

std::string pointerAt(int word) { return fmt::format("static_cast<T*>(w[{}].pointer)", word); }

void computeEntries(const fused::Kernel& kernel, const std::vector<int>& words, Source& out) {
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    const fused::Node& node = kernel.nodes[id];
    std::vector<std::string> operands;
    for (const fused::Ref arg : node.args)
      operands.push_back(fmt::format("n{}{}", arg.node, kernel[arg].isScalar ? "" : "[r]"));
    if (node.kind == Kind::SparseRows || node.kind == Kind::Entries) {
      out.line("T n{0}[R]; DEGREE_EACH(r, R) n{0}[r] = {1}[at(r)];", id, pointerAt(words[id]));
    } else if (node.kind == Kind::Side) {
      out.line(R"(T right[R][K];
DEGREE_EACH(r, R) {{
  const T* line = {} + Index(columns[at(r)]) * kRank + lane;
  DEGREE_EACH(k, K) right[r][k] = holds(k) ? line[k * kLanes] : T(0);
}})",
               pointerAt(words[id]));
    } else if (node.kind == Kind::SampledProduct) {
      out.line("T n{0}[R] = {{}}; DEGREE_EACH(r, R) DEGREE_EACH(k, K) n{0}[r] = fma(left[k], right[r][k], n{0}[r]);",
               id);
      out.line("DEGREE_EACH(r, R) n{0}[r] = foldInWarp<Fold<Reduction::Sum>, 1, kLanes>(n{0}[r]);", id);
    } else if (node.kind == Kind::Cell) {
      out.line("T n{0}[R]; DEGREE_EACH(r, R) n{0}[r] = {1};", id, cellExpression(node, operands));
      if (node.stored)
        out.line("DEGREE_EACH(r, R) if (live(r) && lane == 0) {}[at(r)] = n{}[r];", pointerAt(words[id]), id);
    } else if (node.kind == Kind::Product) {
      out.line("DEGREE_EACH(r, R) DEGREE_EACH(k, K) if (live(r)) sums[k] = fma({}, right[r][k], sums[k]);",
               operands[0]);
    }
  }
}

void storeProductRow(int word, Source& out) {
  out.line(R"(DEGREE_EACH(k, K) sums[k] = foldInWarp<Fold<Reduction::Sum>, kLanes, 32>(sums[k]);
if (together) {{
  __shared__ T parts[kWarps][kRank];
  __syncthreads();
  DEGREE_EACH(k, K) if (team == 0 && holds(k)) parts[warp][lane + k * kLanes] = sums[k];
  __syncthreads();
  if (warp > 0) return;
  for (int other = 1; other < kWarps; ++other) DEGREE_EACH(k, K) if (holds(k)) sums[k] += parts[other][lane + k * kLanes];
}}
DEGREE_EACH(k, K) if (team == 0 && holds(k)) {}[row * kRank + lane + k * kLanes] = sums[k];)",
           pointerAt(word));
}

}  // namespace

StageCode generateEntries(const fused::Kernel& kernel) {
  const std::vector<int> words = wordsOf(kernel);
  const auto side = std::ranges::find(kernel.nodes, Kind::Side, &fused::Node::kind);
  const Index rank = side != kernel.nodes.end() ? side->cols : 0;
  const Index lanes = std::min<Index>(32, Index(std::bit_ceil(uint64_t(ceilDiv(rank, 4)))));
  const Index cells = ceilDiv(rank, lanes);
  // Among few rows, a long one matters more.
  StageCode code{.threads = kernel.rows < 32768 ? 256 : 128, .joinsLoops = false};
  code.rowsPerStep = code.threads / 32;
  Source out;
  out.line("constexpr int kRank = {}, kLanes = {}, kTeams = 32 / kLanes, K = {}, R = {}, kWarps = {};", rank, lanes,
           cells, cells <= 4 ? 4 : 2, code.rowsPerStep);
  out.line(R"(template <bool together>
__device__ __forceinline__ void runRow(const Word* w, Index row, Index begin, Index end) {{
const int lane = threadIdx.x % kLanes, team = threadIdx.x % 32 / kLanes, warp = threadIdx.x / 32;
const IndexArray columns{{w[{}].pointer, w[{}].index != 0}};)",
           words[0] + 2, words[0] + 3);
  if (rank > 0) out.line("const auto holds = [&](int k) {{ return lane + k * kLanes < kRank; }};\nT sums[K] = {{}};");
  if (kernel.nodes[1].kind == Kind::Rows) {
    out.line("T left[K]; DEGREE_EACH(k, K) left[k] = holds(k) ? {}[row * kRank + lane + k * kLanes] : T(0);",
             pointerAt(words[1]));
  }
  for (size_t id = 0; id < kernel.nodes.size(); ++id) {
    if (kernel.nodes[id].kind == Kind::Scalar) out.line("const T n{} = scalarAt(w + {});", id, words[id]);
  }
  out.line(R"(constexpr int kStep = R * kTeams;
for (Index first = begin + (together ? warp * kStep : 0); first < end; first += (together ? kWarps : 1) * kStep) {{
const auto at = [&](int r) {{ return lesser(first + r * kTeams + team, end - 1); }};
const auto live = [&](int r) {{ return first + r * kTeams + team < end; }};)");
  computeEntries(kernel, words, out);
  out.line("}}");
  if (kernel.nodes.back().kind == Kind::Product) storeProductRow(words[kernel.nodes.size() - 1], out);
  out.line(R"(}}
__device__ __forceinline__ void run(const Word* w, unsigned block, double* shared) {{
const Index rows = w[{}].index, apart = w[{}].index, own = block + threadIdx.x / 32 * apart;
const IndexArray starts{{w[{}].pointer, w[{}].index != 0}};
const Index begin = own < rows ? starts[own] : 0, end = own < rows ? starts[own + 1] : 0;
constexpr Index kLong = 2048;
const bool anyLong = __syncthreads_or(end - begin > kLong);
if (own < rows && end - begin <= kLong) runRow<false>(w, own, begin, end);
for (Index row = block; anyLong && row < rows; row += apart) {{
  if (starts[row + 1] - starts[row] > kLong) runRow<true>(w, row, starts[row], starts[row + 1]);
}}
}})",
           int(kRowsWord), int(kPartsWord), words[0] + 1, words[0] + 3);
  code.source = out.text;
  return code;
}

}  // namespace degree::core::cuda
