#include "src/passes/schedule.h"

#include <fmt/core.h>

#include <algorithm>

#include "src/passes/generators.h"
#include "src/passes/specialised.h"

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;
using fused::Kind;
using fused::Space;

bool holds(const std::vector<int>& ids, int wanted) { return std::find(ids.begin(), ids.end(), wanted) != ids.end(); }

/// List scheduling. Whatever is cheap or cannot fuse goes first, so that each pass over large operands finds as much
/// as possible ready to join it.
class Scheduler {
 public:
  Scheduler(const Graph& graph, Device& device, const ScheduleRequest& request)
      : graph_(graph), device_(device), request_(request), available_(graph.size(), true), feedsLarge_(graph.size()) {
    std::vector<bool> needed(graph.size());
    for (const int id : request.results) needed[id] = true;
    for (const int id : request.effects) needed[id] = true;
    for (auto id = request.nodes.rbegin(); id != request.nodes.rend(); ++id) {
      const Node& node = graph[*id];
      const auto anyResult = [&](const std::vector<bool>& holds) {
        return holds[*id] ||
               std::any_of(node.results.begin(), node.results.end(), [&](int value) { return holds[value]; });
      };
      if (!anyResult(needed)) continue;
      const bool feedsLarge = anyResult(feedsLarge_) || isLarge(*id) || node.type.cells() > fused::kSmallCells;
      for (const Ref arg : node.args) {
        needed[arg.node] = true;
        feedsLarge_[arg.node] = feedsLarge_[arg.node] || feedsLarge;
      }
      setAvailable(*id, false);
      pending_.push_back(*id);
    }
    std::reverse(pending_.begin(), pending_.end());
  }

  Schedule run() {
    while (!pending_.empty()) {
      if (addHostNode(false) || addSmallStage(false) || addUnfusable() || addStageBeforeLargePass() || addRowsStage() ||
          addSmallStage(true) || addHostNode(true))
        continue;
      throw Refusal{"its steps cannot be ordered"};
    }
    if (!request_.isInDeviceLoop) {
      fuseGenerators(schedule_, graph_, device_, request_.results);
      markReleases();
    }
    return std::move(schedule_);
  }

 private:
  bool isReady(int id) const {
    const std::vector<Ref>& args = graph_[id].args;
    return std::all_of(args.begin(), args.end(), [&](Ref arg) { return available_[arg.node]; }) &&
           mayStore(id, nullptr) && !overwritesTooSoon(id);
  }

  /// An Update can be in place once all that precedes it has read the old matrix.
  bool overwritesTooSoon(int id) const {
    const Node& node = graph_[id];
    return node.is(Class::Update) && usersOf(node.args[0].node)[0] != id;
  }

  /// An Update follows those who read the old matrix, and overwrites a member only if nothing else needs that.
  /// A loop on the device records a pass as one kernel, which leaves no place for copying the rest of the matrix.
  bool mayJoin(int id, const StageBuilder& stage) const {
    const Node& node = graph_[id];
    if (!node.is(Class::Update)) return true;
    const std::vector<int> users = usersOf(node.args[0].node);
    const bool isPass = stage.stage().kernel.space == Space::Rows;
    if (isPass && stage.contains(node.args[0].node) && isNeededOutside(node.args[0].node, {id})) return false;
    return (node.buffer >= 0 || !request_.isInDeviceLoop) &&
           std::all_of(users.begin(), std::ranges::find(users, id), [&](int user) { return stage.contains(user); });
  }

  void setAvailable(int id, bool isAvailable) {
    available_[id] = isAvailable;
    for (const int result : graph_[id].results) available_[result] = isAvailable;
  }

  /// Whether the node can be, or begin, the next step other than a small stage.
  bool canStart(int id) const {
    return graph_[id].type.form != Form::HostScalar && isReady(id) &&
           std::find(smallAndReady_.begin(), smallAndReady_.end(), id) == smallAndReady_.end();
  }

  /// A store comes after everything else, or at the end of a small stage, which has read its inputs by then.
  bool mayStore(int id, const StageBuilder* smallStage) const {
    return !graph_[id].isStore() || std::all_of(pending_.begin(), pending_.end(), [&](int other) {
      return graph_[other].isStore() || (smallStage != nullptr && smallStage->contains(other));
    });
  }

  StageBuilder builder(Space space) const { return {graph_, available_, device_, space}; }

  /// The members that are `recomputed` stay pending.
  void addStep(Step step, const std::vector<int>& recomputed = {}) {
    for (const int id : step.members) setAvailable(id, !holds(recomputed, id));
    std::erase_if(pending_, [&](int id) { return available_[id]; });
    schedule_.steps.push_back(std::move(step));
  }

  void addAlone(int id, std::string remark) {
    if (graph_[id].isStore()) throw Refusal{"a large variable is transposed on every trip"};
    std::vector<int> members = updateBy(id);
    members.insert(members.begin(), id);
    addStep({std::move(members), {}, {}, {}, std::move(remark)});
  }

  /// If all that uses a product of dense matrices adds it to a matrix that is no longer needed: that node and, in a
  /// loop, the store of the sum in that matrix's place. The library then adds as it multiplies.
  std::vector<int> updateBy(int id) const {
    const Node& product = graph_[id];
    const auto dense = [&](Ref arg) { return graph_[arg].type.form == Form::Dense; };
    if (!product.is(Class::Product) || product.type.cols == 1 || product.args[0].node == product.args[1].node ||
        !std::all_of(product.args.begin(), product.args.end(), dense))
      return {};
    const std::vector<int> users = usersOf(id);
    if (users.size() != 1 || isNeededOutside(id, users)) return {};
    const Node& update = graph_[users[0]];
    const CellOp op = update.fusion.op;
    const bool scales = (op == CellOp::PlusMultiply || op == CellOp::MinusMultiply) &&
                        graph_[update.args[1]].type.form == Form::HostScalar && available_[update.args[1].node];
    if (!update.is(Class::Map) || !(scales || op == CellOp::Add || op == CellOp::Subtract)) return {};
    const Ref target = update.args[0];
    const bool fits = update.args.back() == Ref{id} && dense(target) && !target.transposed &&
                      graph_[target].type.shape() == product.type.shape();
    if (!fits || !available_[target.node] || isNeededOutside(target.node, users)) return {};
    // A pass that goes on from the sum takes the addition along at no cost.
    const std::vector<int> next = usersOf(users[0]);
    if (!request_.isInDeviceLoop) return next.empty() ? users : std::vector<int>();
    if (next.size() != 1 || isNeededOutside(users[0], next) || graph_[next[0]].args[0].transposed ||
        graph_[next[0]].buffer != graph_[target].buffer || !overwrittenBy(next[0], users))
      return {};
    return {users[0], next[0]};
  }

  /// What a store would overwrite, if only the `members` of one step still need that.
  std::optional<std::vector<int>> overwrittenBy(int store, const std::vector<int>& members) const {
    if (!graph_[store].isStore()) return std::nullopt;
    std::vector<int> held;
    for (int id = 0; id < graph_.size(); ++id) {
      if (graph_[id].buffer != graph_[store].buffer || graph_[id].isStore()) continue;
      if (!available_[id] || !std::ranges::all_of(usersOf(id), [&](int user) { return holds(members, user); }))
        return std::nullopt;
      held.push_back(id);
    }
    return held;
  }

  /// Lets a pass store its results straight into the buffers that it is the last to read.
  void addStores(StageBuilder& rows) const {
    for (const int id : pending_) {
      const std::optional<std::vector<int>> held = overwrittenBy(id, rows.stage().members);
      if (held && rows.contains(graph_[id].args[0].node) &&
          std::ranges::all_of(*held, [&](int value) { return rows.mayOverwrite(value); }))
        rows.add(id);
    }
  }

  /// Whether a later pass had better compute a member again than this one store it. Such is `X - colMeans(X)`, which
  /// must wait for its own aggregates before it is scaled.
  bool isCheaperToRecompute(int id, const std::vector<int>& members) const {
    const Node& node = graph_[id];
    const auto isSmall = [&](Ref arg) { return graph_[arg].type.cells() <= fused::kSmallCells; };
    const auto isSimple = [&](const Node& step) {
      return step.is(Class::Map) && step.type.form == Form::Dense && step.type.shape() == node.type.shape() &&
             std::ranges::count_if(step.args, isSmall) + 1 == std::ssize(step.args);
    };
    const CellOp op = node.fusion.op;
    if (request_.isInDeviceLoop || node.type.cells() < Index{1} << 18 || !isSimple(node) ||
        (op != CellOp::Add && op != CellOp::Subtract && op != CellOp::Multiply) || !isReady(id) ||
        holds(request_.results, id) || holds(wasRecomputed_, id) ||
        std::ranges::any_of(members, [&](int member) { return graph_[member].is(Class::Update); }))
      return false;
    std::vector<int> later = usersOf(id);
    return std::erase_if(later, [&](int user) { return holds(members, user); }) > 0 && later.size() == 1 &&
           isSimple(graph_[later[0]]) && std::ranges::count(graph_[later[0]].args, Ref{id}) == 1;
  }

  void addStage(Stage stage, std::string remark) {
    std::vector<int> recomputed;
    for (size_t at = 0; at < stage.values.size() && stage.kernel.space != Space::Entries; ++at) {
      fused::Node& node = stage.kernel.nodes[at];
      const int id = stage.values[at].node;
      if (!node.isInput() && isCheaperToRecompute(id, stage.members)) recomputed.push_back(id);
      node.stored =
          node.isPlacement() || (!node.isInput() && !holds(recomputed, id) && isNeededOutside(id, stage.members));
    }
    wasRecomputed_.insert(wasRecomputed_.end(), recomputed.begin(), recomputed.end());
    std::unique_ptr<fused::PreparedKernel> prepared = device_.fuser().prepare(stage.kernel);
    std::vector<int> members = stage.members;
    addStep({std::move(members), std::move(stage), std::move(prepared), {}, std::move(remark)}, recomputed);
  }

  bool uses(int user, int id) const {
    const std::vector<Ref>& args = graph_[user].args;
    return std::any_of(args.begin(), args.end(), [&](Ref arg) { return arg.node == id; });
  }

  std::vector<int> usersOf(int id) const {
    std::vector<int> users;
    std::copy_if(pending_.begin(), pending_.end(), std::back_inserter(users), [&](int user) { return uses(user, id); });
    return users;
  }

  bool isNeededOutside(int id, const std::vector<int>& members) const {
    return holds(request_.results, id) || std::any_of(pending_.begin(), pending_.end(), [&](int user) {
             return !holds(members, user) && uses(user, id);
           });
  }

  /// One that needs a scalar from the device makes the host wait, so it goes last.
  bool addHostNode(bool mayWait) {
    for (const int id : pending_) {
      const Node& node = graph_[id];
      const bool waits = std::any_of(node.args.begin(), node.args.end(),
                                     [&](Ref arg) { return graph_[arg].type.form != Form::HostScalar; });
      if (node.type.form != Form::HostScalar || !isReady(id) || (waits && !mayWait)) continue;
      addAlone(id, "");
      return true;
    }
    return false;
  }

  /// Unless it is the `lastResort`, it waits for more members if no pass needs it.
  bool addSmallStage(bool lastResort) {
    StageBuilder small = builder(Space::Small);
    for (const bool stores : {false, true}) {
      for (const int id : pending_) {
        if ((graph_[id].isStore()) == stores && mayStore(id, &small) && mayJoin(id, small)) small.add(id);
      }
    }
    const std::vector<int>& members = small.stage().members;
    smallAndReady_ = members;
    if (members.empty() ||
        (!lastResort && std::none_of(members.begin(), members.end(), [&](int id) { return feedsLarge_[id]; })))
      return false;
    // The CPU saves no launches, only the results' matrices. That is not worth another rounding in a trace.
    const bool saves = device_.isDiscrete() ? members.size() > 1 : members.size() > 2 && !device_.isDeterministic();
    if (request_.isInDeviceLoop || saves || graph_[members[0]].isStore()) {
      addStage(small.stage(), "");
    } else {
      for (const int id : members) {
        // A product's step may have taken along the node that adds it.
        if (!available_[id]) addAlone(id, "it is small");
      }
    }
    return true;
  }

  bool addUnfusable() {
    for (const int id : pending_) {
      if (!canStart(id)) continue;
      if (graph_[id].op == Op::Sampled) {
        addStage(sampledStage(graph_, id), "");
        return true;
      }
      if (const char* objection = builder(Space::Rows).add(id)) {
        addAlone(id, objection);
        return true;
      }
    }
    return false;
  }

  /// Adds what reads the same rows, and says why something large stays out.
  std::string growWithRelated(StageBuilder& rows, bool stores) const {
    std::string remark;
    for (size_t before = 0; before != rows.stage().members.size();) {
      before = rows.stage().members.size();
      remark.clear();
      for (const int id : pending_) {
        const bool related = stores ? graph_[id].isStore() : !graph_[id].isStore() && rows.sharesRowsWith(id);
        if (rows.contains(id) || !related || cellsTouched(id) > mostCells_ || !mayJoin(id, rows)) continue;
        const char* objection = rows.add(id);
        if (objection == nullptr || !remark.empty() || !isLarge(id)) continue;
        remark = fmt::format("{} stays out: {}", graph_[id].origin.describe(), objection);
      }
    }
    return remark;
  }

  /// Adds a slice, a look-up or a cell-wise step over other rows, if cell-wise steps or a transposed product join its
  /// result with the pass's rows.
  bool addFeeder(StageBuilder& rows) const {
    std::vector<bool> feeds(graph_.size());
    for (auto id = pending_.rbegin(); id != pending_.rend(); ++id) {
      const Node& node = graph_[*id];
      const bool crosses = node.is(Class::Product) && node.args[0].transposed && rows.sharesRowsWith(*id);
      if (rows.contains(*id) || !(crosses || (node.is(Class::Map) && (feeds[*id] || rows.sharesRowsWith(*id)))))
        continue;
      for (const Ref arg : node.args) feeds[arg.node] = feeds[arg.node] || crosses || !arg.transposed;
    }
    return std::any_of(pending_.begin(), pending_.end(), [&](int id) {
      const Node& node = graph_[id];
      return feeds[id] && (node.is(Class::Slice) || node.is(Class::LookUp) || node.is(Class::Map)) &&
             node.type.cells() > fused::kSmallCells && cellsTouched(id) <= mostCells_ && !rows.contains(id) &&
             rows.add(id) == nullptr;
    });
  }

  /// Adds a slice of one column to a short pass over columns of that length, which saves a GPU more than the work
  /// takes.
  bool addColumn(StageBuilder& rows) const {
    const fused::Kernel& kernel = rows.stage().kernel;
    const auto isNarrow = [](const fused::Node& node) { return node.cols == 1; };
    if (!device_.isDiscrete() || kernel.rows > Index{1} << 20 || !std::ranges::all_of(kernel.nodes, isNarrow))
      return false;
    return std::ranges::any_of(pending_, [&](int id) {
      return graph_[id].is(Class::Slice) && graph_[id].type.cols == 1 && !rows.contains(id) && canStart(id) &&
             rows.add(id) == nullptr;
    });
  }

  Index largestOperand(int id) const {
    Index cells = 0;
    for (const Ref arg : graph_[id].args) cells = std::max(cells, graph_[arg].type.cells());
    return cells;
  }

  Index cellsTouched(int id) const {
    return std::max(graph_[id].type.cells(), graph_[id].is(Class::Slice) ? 0 : largestOperand(id));
  }

  Index rowsTouched(int id) const {
    const Node& node = graph_[id];
    return (node.is(Class::Reduce) || node.is(Class::Product) ? graph_[node.args[0]] : node).type.rows;
  }

  /// A large pass waits for far cheaper steps, whose results it may read whole. If it began without those, it would
  /// have to store its own for a second pass. Steps over its own rows can join it instead, unless it goes over all
  /// pairs of two sets, which may be their results.
  bool addStageBeforeLargePass() {
    constexpr Index kFarCheaper = 64;
    constexpr Index kPairsPerCell = 16;
    const int largest = std::ranges::max(pending_, {}, [&](int id) { return cellsTouched(id); });
    const Index cells = cellsTouched(largest);
    if (cells < Index{1} << 22) return false;
    const bool hasPairs = std::ranges::any_of(pending_, [&](int id) {
      return (graph_[id].is(Class::Map) || graph_[id].is(Class::Product)) &&
             cellsTouched(id) > std::max(cells / 2, kPairsPerCell * largestOperand(id));
    });
    return hasPairs ? addRowsStage(cells / kPairsPerCell) : addRowsStage(cells / kFarCheaper, rowsTouched(largest));
  }

  bool addRowsStage(Index mostCells = INT64_MAX, Index avoidedRows = 0) {
    mostCells_ = mostCells;
    const auto first = std::ranges::find_if(pending_, [&](int id) {
      return cellsTouched(id) <= mostCells && rowsTouched(id) != avoidedRows && canStart(id);
    });
    if (first == pending_.end()) return false;
    StageBuilder rows = builder(Space::Rows);
    rows.add(*first);
    const bool stores = graph_[*first].isStore();
    std::string remark;
    do {
      remark = growWithRelated(rows, stores);
    } while (!stores && (addFeeder(rows) || addColumn(rows)));
    if (!stores) addStores(rows);
    if (rows.stage().members.size() > 1 || stores || request_.isInDeviceLoop || beatsLibrary(rows.stage().kernel)) {
      addStage(rows.stage(), remark);
    } else {
      addAlone(*first, remark.empty() ? "nothing else goes through the same rows" : remark);
    }
    return true;
  }

  bool isLarge(int id) const {
    const std::vector<Ref>& args = graph_[id].args;
    return std::any_of(args.begin(), args.end(),
                       [&](Ref arg) { return graph_[arg].type.cells() > fused::kSmallCells; });
  }

  /// Whether a lone node is a product that a GPU's libraries do slowly: a sparse one, or a tall one with a thin side.
  bool beatsLibrary(const fused::Kernel& kernel) const {
    const fused::Node& node = kernel.nodes.back();
    if (!device_.isDiscrete() || (node.kind != Kind::Product && node.kind != Kind::CrossProduct)) return false;
    const fused::Node& left = kernel[node.args[0]];
    if (std::max(left.cols, node.cols) > fused::kWidestInRegisters && left.kind != Kind::SparseRows) return false;
    return left.kind == Kind::SparseRows ||
           (node.cols > 1 && left.cols > 1 && kernel.rows >= Index{1} << 17 && node.args[0] != node.args[1]);
  }

  void markReleases() {
    std::vector<bool> kept(graph_.size());
    for (const int id : request_.results) kept[id] = true;
    for (auto step = schedule_.steps.rbegin(); step != schedule_.steps.rend(); ++step) {
      for (const int member : step->members) {
        for (const Ref arg : graph_[member].args) {
          if (!kept[arg.node]) step->releases.push_back(arg.node);
          kept[arg.node] = true;
        }
      }
    }
  }

  const Graph& graph_;
  Device& device_;
  const ScheduleRequest& request_;
  std::vector<bool> available_;
  std::vector<bool> feedsLarge_;
  std::vector<int> wasRecomputed_;
  std::vector<int> smallAndReady_;
  std::vector<int> pending_;
  /// What a member of the growing pass may touch.
  Index mostCells_ = INT64_MAX;
  Schedule schedule_;
};

}  // namespace

Schedule makeSchedule(const Graph& graph, Device& device, const ScheduleRequest& request) {
  return Scheduler(graph, device, request).run();
}

}  // namespace degree::core::ir
