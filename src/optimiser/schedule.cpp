#include "src/optimiser/schedule.h"

#include <fmt/core.h>

#include <algorithm>

namespace degree::core::optimiser {
namespace {

using fused::Kind;
using fused::Space;

/// List scheduling. Whatever is cheap or cannot fuse goes first, so that each pass over large operands finds as much
/// as possible ready to join it.
class Scheduler {
 public:
  Scheduler(const Graph& graph, Device& device, const ScheduleRequest& request)
      : graph_(graph),
        device_(device),
        request_(request),
        available_(graph.nodes.size()),
        needed_(graph.nodes.size()),
        feedsLarge_(graph.nodes.size()) {
    for (const int id : request.given) available_[id] = true;
    for (const int id : request.results) needed_[id] = true;
    for (int id = int(graph.nodes.size()) - 1; id >= 0; --id) {
      const Node& node = graph.nodes[id];
      if (node.isLeaf()) available_[id] = true;
      if (request.checksDeadScalars && node.form == Form::HostScalar) needed_[id] = true;
      if (!needed_[id] || available_[id]) continue;
      for (const Ref arg : node.args) {
        needed_[arg.node] = true;
        feedsLarge_[arg.node] =
            feedsLarge_[arg.node] || feedsLarge_[id] || isLarge(id) || node.cells() > fused::kSmallCells;
      }
      pending_.push_back(id);
    }
    std::reverse(pending_.begin(), pending_.end());
  }

  Schedule run() {
    while (!pending_.empty()) {
      if (addHostNode(false) || addSmallStage(false) || addUnfusable() || addRowsStage() || addSmallStage(true) ||
          addHostNode(true))
        continue;
      throw Refusal{"its steps cannot be ordered"};
    }
    markReleases();
    return std::move(schedule_);
  }

 private:
  bool isReady(int id) const {
    const std::vector<Ref>& args = graph_.nodes[id].args;
    return std::all_of(args.begin(), args.end(), [&](Ref arg) { return available_[arg.node]; }) &&
           mayCommit(id, nullptr);
  }

  /// Whether the node can be, or begin, the next step other than a small stage.
  bool canStart(int id) const {
    return graph_.nodes[id].form != Form::HostScalar && isReady(id) &&
           std::find(smallAndReady_.begin(), smallAndReady_.end(), id) == smallAndReady_.end();
  }

  /// A commit comes after everything else, or at the end of a small stage, which has read its inputs by then.
  bool mayCommit(int id, const StageBuilder* smallStage) const {
    return graph_.nodes[id].commitsTo < 0 || std::all_of(pending_.begin(), pending_.end(), [&](int other) {
             return graph_.nodes[other].commitsTo >= 0 || (smallStage != nullptr && smallStage->contains(other));
           });
  }

  StageBuilder builder(Space space) const {
    return {graph_, available_, device_.fuser(), device_.isDeterministic(), space};
  }

  void addStep(Step step) {
    for (const int id : step.members) available_[id] = true;
    std::erase_if(pending_, [&](int id) { return available_[id]; });
    schedule_.steps.push_back(std::move(step));
  }

  void addAlone(int id, std::string remark) {
    if (graph_.nodes[id].commitsTo >= 0) throw Refusal{"a large variable is transposed on every trip"};
    std::vector<int> members = updateBy(id);
    members.insert(members.begin(), id);
    addStep({std::move(members), {}, {}, {}, std::move(remark)});
  }

  /// If all that uses a product of dense matrices adds it to a matrix that is no longer needed: that node and, in a
  /// loop, the commit of the sum in that matrix's place. The library then adds as it multiplies.
  std::vector<int> updateBy(int id) const {
    const Node& product = graph_.nodes[id];
    const auto dense = [&](Ref arg) { return graph_[arg].form == Form::Dense; };
    if (product.op != Op::Product || product.cols == 1 || product.args[0].node == product.args[1].node ||
        !std::all_of(product.args.begin(), product.args.end(), dense))
      return {};
    const std::vector<int> users = usersOf(id);
    if (users.size() != 1 || isNeededOutside(id, users)) return {};
    const Node& update = graph_.nodes[users[0]];
    const bool scales = (update.cell == CellOp::PlusMultiply || update.cell == CellOp::MinusMultiply) &&
                        graph_[update.args[1]].form == Form::HostScalar && available_[update.args[1].node];
    if (update.op != Op::Cell || !(scales || update.cell == CellOp::Add || update.cell == CellOp::Subtract)) return {};
    const Ref target = update.args[0];
    const bool fits = update.args.back() == Ref{id} && dense(target) && !target.transposed &&
                      graph_[target].rows == product.rows && graph_[target].cols == product.cols;
    if (!fits || !available_[target.node] || isNeededOutside(target.node, users)) return {};
    // A pass that goes on from the sum takes the addition along at no cost.
    const std::vector<int> next = usersOf(users[0]);
    if (!request_.fusesEverything) return next.empty() ? users : std::vector<int>();
    if (next.size() != 1 || graph_.nodes[next[0]].args[0].transposed || overwrittenBy(next[0], users) != target.node)
      return {};
    return {users[0], next[0]};
  }

  /// The Input whose memory a commit writes, if only the `members` of one step still need it.
  std::optional<int> overwrittenBy(int commit, const std::vector<int>& members) const {
    const int slot = graph_.nodes[commit].commitsTo;
    const auto input =
        std::find_if(graph_.nodes.begin(), graph_.nodes.end(), [&](const Node& node) { return node.slot == slot; });
    if (slot < 0 || input == graph_.nodes.end()) return {};
    const int id = int(input - graph_.nodes.begin());
    for (int other = 0; other < int(graph_.nodes.size()); ++other) {
      // A routine's result may share its operand's cells.
      if (graph_.nodes[other].op == Op::Call && uses(other, id)) return {};
    }
    return isNeededOutside(id, members) ? std::nullopt : std::optional(id);
  }

  /// Lets a pass store its results straight into the variables that it is the last to read.
  void addCommits(StageBuilder& rows) const {
    for (const int id : pending_) {
      const std::optional<int> input = overwrittenBy(id, rows.stage().members);
      if (input && rows.contains(graph_.nodes[id].args[0].node) && rows.mayOverwrite(*input)) rows.add(id);
    }
  }

  void addStage(Stage stage, std::string remark) {
    for (size_t at = 0; at < stage.values.size() && stage.kernel.space != Space::Entries; ++at) {
      fused::Node& node = stage.kernel.nodes[at];
      node.stored = !node.isInput() && isNeededOutside(stage.values[at].node, stage.members);
    }
    std::unique_ptr<fused::PreparedKernel> prepared = device_.fuser().prepare(stage.kernel);
    std::vector<int> members = stage.members;
    addStep({std::move(members), std::move(stage), std::move(prepared), {}, std::move(remark)});
  }

  bool uses(int user, int id) const {
    const std::vector<Ref>& args = graph_.nodes[user].args;
    return std::any_of(args.begin(), args.end(), [&](Ref arg) { return arg.node == id; });
  }

  std::vector<int> usersOf(int id) const {
    std::vector<int> users;
    std::copy_if(pending_.begin(), pending_.end(), std::back_inserter(users), [&](int user) { return uses(user, id); });
    return users;
  }

  bool isNeededOutside(int id, const std::vector<int>& members) const {
    const auto holds = [](const std::vector<int>& ids, int wanted) {
      return std::find(ids.begin(), ids.end(), wanted) != ids.end();
    };
    return holds(request_.results, id) || std::any_of(pending_.begin(), pending_.end(), [&](int user) {
             return !holds(members, user) && uses(user, id);
           });
  }

  /// One that needs a scalar from the device makes the host wait, so it goes last.
  bool addHostNode(bool mayWait) {
    for (const int id : pending_) {
      const Node& node = graph_.nodes[id];
      const bool waits = std::any_of(node.args.begin(), node.args.end(),
                                     [&](Ref arg) { return graph_[arg].form != Form::HostScalar; });
      if (node.form != Form::HostScalar || !isReady(id) || (waits && !mayWait)) continue;
      addAlone(id, "");
      return true;
    }
    return false;
  }

  /// Unless it is the `lastResort`, it waits for more members if no pass needs it.
  bool addSmallStage(bool lastResort) {
    StageBuilder small = builder(Space::Small);
    for (const bool commits : {false, true}) {
      for (const int id : pending_) {
        if ((graph_.nodes[id].commitsTo >= 0) == commits && mayCommit(id, &small)) small.add(id);
      }
    }
    const std::vector<int>& members = small.stage().members;
    smallAndReady_ = members;
    if (members.empty() ||
        (!lastResort && std::none_of(members.begin(), members.end(), [&](int id) { return feedsLarge_[id]; })))
      return false;
    // Without launches to save, only the large operands are worth a stage.
    if (request_.fusesEverything || (device_.isDiscrete() && members.size() > 1) ||
        graph_.nodes[members[0]].commitsTo >= 0) {
      addStage(small.stage(), "");
    } else {
      addAlone(members[0], "it is small");
    }
    return true;
  }

  bool addUnfusable() {
    for (const int id : pending_) {
      if (!canStart(id)) continue;
      if (graph_.nodes[id].op == Op::Sampled) {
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

  bool addRowsStage() {
    const auto first = std::find_if(pending_.begin(), pending_.end(), [&](int id) { return canStart(id); });
    if (first == pending_.end()) return false;
    StageBuilder rows = builder(Space::Rows);
    rows.add(*first);
    const bool commits = graph_.nodes[*first].commitsTo >= 0;
    std::string remark;
    for (size_t before = 0; before != rows.stage().members.size();) {
      before = rows.stage().members.size();
      remark.clear();
      for (const int id : pending_) {
        const bool related =
            commits ? graph_.nodes[id].commitsTo >= 0 : graph_.nodes[id].commitsTo < 0 && rows.sharesRowsWith(id);
        if (rows.contains(id) || !related) continue;
        const char* objection = rows.add(id);
        const Instruction* origin = graph_.nodes[id].origin;
        if (objection == nullptr || !remark.empty() || origin == nullptr || !isLarge(id)) continue;
        remark = fmt::format("{} on line {} stays out: {}", origin->opcode(), origin->location().line, objection);
      }
    }
    if (!commits) addCommits(rows);
    if (rows.stage().members.size() > 1 || commits || request_.fusesEverything || beatsLibrary(rows.stage().kernel)) {
      addStage(rows.stage(), remark);
    } else {
      addAlone(*first, remark.empty() ? "nothing else goes through the same rows" : remark);
    }
    return true;
  }

  bool isLarge(int id) const {
    const std::vector<Ref>& args = graph_.nodes[id].args;
    return std::any_of(args.begin(), args.end(), [&](Ref arg) { return graph_[arg].cells() > fused::kSmallCells; });
  }

  /// Whether a lone node is a product that a GPU's libraries do slowly: a sparse one, or a tall one with a thin side.
  bool beatsLibrary(const fused::Kernel& kernel) const {
    const fused::Node& node = kernel.nodes.back();
    if (!device_.isDiscrete() || (node.kind != Kind::Product && node.kind != Kind::CrossProduct)) return false;
    const fused::Node& left = kernel[node.args[0]];
    return left.kind == Kind::SparseRows ||
           (node.cols > 1 && left.cols > 1 && kernel.rows >= Index{1} << 17 && node.args[0] != node.args[1]);
  }

  void markReleases() {
    std::vector<bool> kept(graph_.nodes.size());
    for (const int id : request_.results) kept[id] = true;
    for (auto step = schedule_.steps.rbegin(); step != schedule_.steps.rend(); ++step) {
      for (const int member : step->members) {
        for (const Ref arg : graph_.nodes[member].args) {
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
  std::vector<bool> needed_;
  std::vector<bool> feedsLarge_;
  std::vector<int> smallAndReady_;
  std::vector<int> pending_;
  Schedule schedule_;
};

}  // namespace

bool Schedule::isReady(fused::Urgency urgency) const {
  // Everything is started before anything is waited for, so that the kernels compile side by side.
  if (urgency == fused::Urgency::Wait) isReady(fused::Urgency::Background);
  bool ready = true;
  for (const Step& step : steps) ready = (!step.prepared || step.prepared->isReady(urgency)) && ready;
  return ready;
}

Schedule makeSchedule(const Graph& graph, Device& device, const ScheduleRequest& request) {
  return Scheduler(graph, device, request).run();
}

}  // namespace degree::core::optimiser
