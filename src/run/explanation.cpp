#include "src/run/explanation.h"

#include <fmt/core.h>

#include "src/ir/printer.h"

namespace degree::core::ir {
namespace {

using Is = fused::LoopItem::Is;

std::string describeStep(const Graph& graph, const Step& step) {
  std::string opcodes;
  const Instruction* previous = nullptr;
  for (const int id : step.members) {
    const Instruction* origin = graph[id].origin.instruction;
    if (origin != nullptr && graph[id].op != Op::Copy && origin != std::exchange(previous, origin))
      opcodes += " " + origin->opcode();
  }
  if (!step.stage && step.members.size() > 1) return "one update by the library:" + opcodes;
  if (!step.stage) return fmt::format("{}, alone: {}", graph[step.members[0]].origin.describe(), step.remark);
  const fused::Kernel& kernel = step.stage->kernel;
  const std::array<std::string, 3> kinds = {fmt::format("one pass over {} rows", kernel.rows),
                                            "one pass over the stored cells", "one kernel of small values"};
  return fmt::format("{}:{}{}", kinds[size_t(kernel.space)], opcodes.empty() ? " copies" : opcodes,
                     step.remark.empty() ? "" : " (" + step.remark + ")");
}

std::string describeSchedule(const Graph& graph, const Schedule& schedule, const char* start = "") {
  std::string text;
  for (const Step& step : schedule.steps) {
    if (graph[step.members[0]].type.form != Form::HostScalar)
      text += fmt::format("    {}{}\n", start, describeStep(graph, step));
  }
  return text;
}

std::string describeHoisted(const Graph& graph, const Steps& steps) {
  return describeSchedule(graph, steps.once, "before the loop, ");
}

std::string describeOperands(const Specialised& code) {
  std::string text;
  for (const Specialised::Input& input : code.inputs) {
    if (!input.type.isMatrix()) continue;
    text += fmt::format("{}{} {}{}", text.empty() ? "" : ", ", code.graph[input.node].name,
                        formatShape(input.type.shape()), input.type.form == Form::Dense ? "" : " sparse");
  }
  return text.empty() ? "scalars" : text;
}

std::string describeRegion(const RegionVariant& variant, bool asIr) {
  const Region& code = variant.code;
  std::string text = fmt::format("  for {}:\n", describeOperands(code));
  if (asIr) return text + print(code.graph, "    ");
  if (!variant.refusal.empty()) return text + "    not fused: " + variant.refusal + "\n";
  text += describeHoisted(code.graph, variant.steps) + describeSchedule(code.graph, variant.steps.pieces[0]);
  if (variant.steps.unused > 0 || code.repeats > 0)
    text += fmt::format("    left out: {} unused, {} repeated\n", variant.steps.unused, code.repeats);
  return code.ending.empty() ? text : text + "    it ends at " + code.ending + "\n";
}

std::string describeLoop(const LoopVariant& variant, bool asIr) {
  const Graph& graph = variant.code.graph;
  std::string text = fmt::format("  on the device, as {}:\n", variant.plan.loop->kind());
  if (asIr) return text + print(graph, "    ");
  text += describeHoisted(graph, variant.plan.steps);
  auto piece = variant.plan.steps.pieces.begin();
  for (const FlatLoop::Line& line : variant.plan.flat.lines) {
    text += line.is == Is::Kernel ? describeSchedule(graph, *piece++)
                                  : std::array{"", "", "   if\n", "   else\n", "   end\n", ""}[size_t(line.is)];
  }
  return text;
}

std::string placeOf(const Location& location) { return location.source.empty() ? "" : " (" + location.source + ")"; }

}  // namespace

void explain(const Code& code, bool asIr, Explanations& explanations) {
  const auto add = [&](const Location& place, const std::string& title, const std::string& text) {
    if (!text.empty()) explanations.emplace(std::pair{place.file, place.line}, title + placeOf(place) + "\n" + text);
  };
  for (const auto& [id, loop] : code.loops()) {
    std::string text;
    std::string obstacle = loop.obstacle();
    for (const std::shared_ptr<LoopVariant>& variant : loop.variants().all()) {
      if (!variant->code.refusal.empty()) {
        obstacle = variant->code.refusal;
      } else if (variant->wasChosen) {
        text += describeLoop(*variant, asIr);
      }
    }
    for (const std::shared_ptr<RegionVariant>& variant : loop.batcher.variants().all()) {
      const std::string description = "  several trips at a time," + describeRegion(*variant, asIr).substr(1);
      if (variant->gains && text.find(description) == std::string::npos) text += description;
    }
    if (!loop.sharer.remark().empty()) text += "  " + loop.sharer.remark() + "\n";
    const Location& place = *code.graph()[id].origin.location;
    add(place, fmt::format("Loop on line {}", place.line),
        text.empty() && !obstacle.empty() ? "  on the host: " + obstacle + "\n" : text);
  }
  for (const auto& [id, region] : code.regions()) {
    std::string text;
    size_t length = 0;
    for (const std::shared_ptr<RegionVariant>& variant : region.variants().all()) {
      length = std::max(length, variant->code.length);
      const std::string description = describeRegion(*variant, asIr);
      const bool isWorthALook = variant->code.graph.body.nodes.size() > 1 || variant->gains;
      if (isWorthALook && text.find(description) == std::string::npos) text += description;
    }
    if (region.variants().all().empty() && region.sawMatrices() && (length = region.nodes().size()) > 1)
      text = "  not fused: its operands are too small to pay for planning\n";
    if (length == 0) continue;
    const Location& place = *code.graph()[id].origin.location;
    const int last = code.graph()[region.nodes()[length - 1]].origin.location->line;
    add(place, fmt::format("Region on lines {}-{}", place.line, last), text);
  }
}

}  // namespace degree::core::ir
