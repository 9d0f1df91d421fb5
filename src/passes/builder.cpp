#include "src/passes/builder.h"

#include <algorithm>
#include <cstring>

#include "context/ranks/peers.h"

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;

bool isAmong(CellOp op, std::initializer_list<CellOp> ops) {
  return std::find(ops.begin(), ops.end(), op) != ops.end();
}

/// The others come from libraries, whose last digits differ between devices.
bool isTheSameOnEveryDevice(CellOp op) {
  using enum CellOp;
  return (op >= Equal && op <= Xor) ||
         isAmong(op, {Copy, Truncate, Floor, Ceil, Twice, Abs, Not, IsNonZero, Add, Subtract, Multiply, Divide,
                      IntegerDivide, Modulus, Min, Max, IfElse});
}

bool computesTheSame(const Node& a, const Node& b) {
  if (a.op != b.op || a.args != b.args || a.op == Op::Seed || a.kernel != b.kernel) return false;
  return a.op != Op::Primitive ||
         (std::strcmp(a.primitive->name, b.primitive->name) == 0 && a.fusion.along == b.fusion.along &&
          a.primitive->attributes == b.primitive->attributes);
}

Terms termsOf(const std::vector<Ref>& refs) {
  Terms terms;
  for (const Ref ref : refs) terms.push_back(Term::of(ref));
  return terms;
}

void requireKnown(const Types& types) {
  for (const Type& type : types) {
    if (type.form == Form::Unknown) throw Refusal{"a size, or the storage of a result, depends on the data"};
    if (!type.isScalar() && !type.isMatrix()) throw Refusal{"an operand is no scalar or matrix"};
    if (type.cells() == 0) throw Refusal{"a matrix has no cells"};
  }
}

/// Steps that keep a sparse operand's zeros store about as many cells as it does.
std::optional<double> storedCellsOf(const Graph& graph, const Node& node) {
  if (node.is(Class::OneHot)) return double(node.type.rows);
  if (!isLikelySparse(graph, node) || (!node.is(Class::Map) && node.op != Op::Sampled)) return std::nullopt;
  std::optional<double> most;
  for (const Ref arg : node.args) {
    if (graph[arg].type.cells() == node.type.cells()) most = std::max(most, graph[arg].storedCells);
  }
  return most;
}

bool isRow(const Type& type) { return type.rows == 1 && type.cols > 1; }

}  // namespace

Builder::Builder(Device& device, Specialised& built, bool isDeviceLoop)
    : Composer(device), built_(built), graph_(built.graph), isDeviceLoop_(isDeviceLoop), open_(1) {
  isIntact = constantOf(true);
}

Type Builder::typeOf(const Term& term) const {
  return term.node.node >= 0 ? graph_.typeOf(term.node) : core::typeOf(term.value);
}

Ref Builder::refOf(const Term& term) { return term.node.node >= 0 ? term.node : constantOf(term.value); }

Ref Builder::constantOf(const Value& value) {
  if (!isUnset(value) && !isScalar(value)) throw Refusal{"a result is no scalar or matrix"};
  for (int id = 0; id < graph_.size(); ++id) {
    if (graph_[id].op == Op::Constant && isSameConstant(graph_[id].constant, value)) return {id};
  }
  return {graph_.add({.op = Op::Constant, .constant = value, .type = core::typeOf(value), .isPredictable = true})};
}

Ref Builder::orient(int id, Type type) {
  Node& node = graph_[id];
  node.isFlipped = isRow(type) || (type.isView && type.cols > 1);
  if (node.isFlipped) std::swap(type.rows, type.cols);
  // The row length is that of the matrix as it is stored.
  if (node.isFlipped != std::exchange(type.isView, false)) type.rowLength = 0;
  node.type = type;
  return {id, node.isFlipped};
}

Ref Builder::input(int value, const Value& sample, bool isInvariant, bool isCarried, const char* name) {
  for (const Specialised::Input& known : built_.inputs) {
    if (known.value == value) return known.node;
  }
  const Type type = assumedType(sample, isCarried);
  const int id = graph_.add(
      {.op = Op::Parameter, .name = name, .isInvariant = isInvariant, .isPredictable = type.form == Form::HostScalar});
  if (type.form == Form::MaybeSparse) graph_[id].storedCells = double(std::get<Matrix>(sample)->storedCells());
  if (core::typeOf(sample).form == Form::HostScalar) leafSamples_[id] = sample;
  return built_.inputs.emplace_back(Specialised::Input{value, type, isCarried, orient(id, type)}).node;
}

Ref Builder::merged(Op op, Type type, const Value& sample) {
  const int id = graph_.add({.op = op, .isInvariant = false});
  if (!isUnset(sample)) leafSamples_[id] = sample;
  return orient(id, type);
}

Value Builder::sampleOf(Ref scalar, double shift) {
  const Node& node = graph_[scalar];
  if (node.op == Op::Constant) return node.constant;
  if (node.isLeaf() && node.isPredictable && (scalar.node != built_.count || shift == 0))
    return leafSamples_.at(scalar.node);
  const auto isNumber = [&](Ref arg) { return graph_[arg].type.isScalar(); };
  if (node.op != Op::Primitive || node.args.empty() || !std::all_of(node.args.begin(), node.args.end(), isNumber)) {
    const auto found = leafSamples_.find(scalar.node);
    return (found != leafSamples_.end() ? toDouble(found->second) : 1) + shift;
  }
  if (const auto found = samples_.find({scalar.node, shift}); found != samples_.end()) return found->second;
  std::array<Value, 3> operands;
  for (size_t k = 0; k < node.args.size(); ++k) operands[k] = sampleOf(node.args[k], shift);
  return samples_[{scalar.node, shift}] = computeOnHost(device, node, operands[0], operands[1], operands[2]);
}

Value Builder::setting(const Term& term) {
  const Ref ref = refOf(term);
  const Node& node = graph_[ref];
  if (!node.isPredictable) throw Refusal{"a size or a mode is not known beforehand"};
  const Value value = sampleOf(ref);
  const auto isThis = [&](const Specialised::Guard& guard) { return guard.node == ref.node; };
  if (node.op != Op::Constant && std::none_of(built_.guards.begin(), built_.guards.end(), isThis))
    built_.guards.push_back({ref.node, value, origin.instruction});
  return node.type.form == Form::DeviceScalar ? convertScalar(value, node.type.scalar) : value;
}

void Builder::assume(const Term& condition, const char* otherwise) {
  if (isDeviceLoop_ && !graph_[refOf(condition)].isPredictable) {
    isIntact = map(CellOp::And, Term::of(isIntact), condition).node;
  } else if (!flag(condition)) {
    throw Refusal{otherwise};
  }
}

void Builder::assumeExact(const Term& integer) {
  assume(map(CellOp::LessEqual, map(CellOp::Abs, integer, {}, {}, ScalarType::Double), kLargestDeviceInteger),
         "an integer is too large for the device");
}

Ref Builder::distanceBetween(const Term& first, const Term& last) {
  const Term from = convert(numeric(first, "a bound"), ScalarType::Integer);
  const Term to = convert(numeric(last, "a bound"), ScalarType::Integer);
  return refOf(refOf(from) == refOf(to) ? Term(0.0) : map(CellOp::Subtract, to, from, {}, ScalarType::Double));
}

bool Builder::changesDistance(const Term& first, const Term& last) {
  const Ref distance = distanceBetween(first, last);
  return toDouble(sampleOf(distance)) != toDouble(sampleOf(distance, 1));
}

Composer::Selection Builder::select(const Term& matrix, const Bounds& bounds) {
  const Shape whole = typeOf(matrix).shape();
  const auto compute = [&](CellOp op, const Term& a, const Term& b) { return map(op, a, b, {}, ScalarType::Double); };
  std::array<Term, 2> firsts;
  std::array<Index, 2> extents{};
  for (const size_t axis : {0, 1}) {
    const Index limit = axis == 0 ? whole.rows : whole.cols;
    const Term& first = firsts[axis] = convert(numeric(bounds[2 * axis], "a bound"), ScalarType::Integer);
    const Term last = convert(numeric(bounds[2 * axis + 1], "a bound"), ScalarType::Integer);
    const Term distance = Term::of(distanceBetween(first, last));
    const double sampled = toDouble(sampleOf(refOf(distance)));
    if (!graph_[distance.node].isPredictable && changesDistance(first, last)) throw Refusal{kSliceChanges};
    if (!(sampled >= 0 && sampled < double(limit))) throw Refusal{kSliceIsUnfit};
    extents[axis] = Index(sampled) + 1;
    assume(map(CellOp::Equal, distance, sampled), kSliceIsUnfit);
    assume(map(CellOp::GreaterEqual, first, 1.0), kSliceIsUnfit);
    assume(map(CellOp::LessEqual, last, double(limit)), kSliceIsUnfit);
  }
  Term start = compute(CellOp::Add, compute(CellOp::Multiply, firsts[0], double(whole.cols)),
                       compute(CellOp::Subtract, firsts[1], double(whole.cols) + 1));
  // After a failed check the trip goes on, and must stay within the matrix.
  if (!graph_[start.node].isPredictable) start = map(CellOp::IfElse, Term::of(isIntact), start, 0.0);
  return {{extents[0], extents[1]}, start};
}

Term Builder::freshSeed() {
  const Type type{isDeviceLoop_ ? Form::DeviceScalar : Form::HostScalar, ScalarType::Integer};
  return Term::of(addOne({.op = Op::Seed, .type = type, .isInvariant = false}));
}

Terms Builder::apply(Primitive&& primitive, Terms operands) {
  // Planning takes time that grows faster than the graph does.
  constexpr int kMostNodes = 3000;
  if (graph_.size() > kMostNodes) throw Refusal{"it has too many steps"};
  std::vector<Ref> args;
  Types given;
  for (const Term& operand : operands) given.push_back(graph_.typeOf(args.emplace_back(refOf(operand))));
  requireKnown(given);
  Types types = primitive.resultTypes(given);
  requireKnown(types);
  if (primitive.decompose) {
    const Mark before = mark();
    // Steps on a sparse matrix that do not come to one kernel may need the dense size.
    const std::optional<Term> steps = primitive.decompose(*this, termsOf(args));
    if (steps && (typeOf(*steps).form != Form::MaybeSparse || graph_[steps->node].op == Op::Sampled)) {
      for (int id = int(before.nodes); graph_[steps->node].op == Op::Sampled && id < graph_.size(); ++id)
        graph_[id].isNeverMade = graph_[id].type.form == Form::Dense && graph_[id].type.shape() == types[0].shape();
      return {*steps};
    }
    rollBack(before);
  }
  if (const std::optional<Ref> turned = reorient(primitive, args, types[0])) return {Term::of(*turned)};
  if (std::optional<Term> cheaper = tryToRewrite(primitive, args, types[0].shape())) return {std::move(*cheaper)};
  Node node{.op = Op::Primitive, .args = args, .type = types[0], .fusion = primitive.fusion};
  if (fillsZeros(graph_, node)) node.type.form = types[0].form = Form::Dense;
  node.primitive = std::make_shared<const Primitive>(std::move(primitive));
  const auto isScalar = std::mem_fn(&Type::isScalar);
  if (node.type.isScalar() && std::all_of(given.begin(), given.end(), isScalar))
    return {Term::of(addScalar(std::move(node)))};
  std::optional<Node> sampled;
  if (node.is(Class::Map)) sampled = asSampled(graph_, device.fuser(), node);
  if (node.is(Class::Product)) sampled = asSampledProduct(graph_, args[0], args[1]);
  if (node.is(Class::Product) && !sampled && device.isDiscrete())
    sampled = asThinSparseProduct(graph_, args[0], args[1]);
  return sampled ? Terms{Term::of(addOne(*sampled))} : termsOf(add(std::move(node), types));
}

std::optional<Ref> Builder::reorient(const Primitive& primitive, const std::vector<Ref>& args, const Type& result) {
  if (primitive.fusion.is == Class::Transpose) return graph_.flip(args[0]);
  std::vector<Ref> flipped;
  flipped.reserve(args.size());
  for (const Ref arg : args) flipped.push_back(graph_.flip(arg));
  if (primitive.fusion.is == Class::Product) {
    const bool sparseIsSecond = graph_[args[0]].type.form == Form::Dense && graph_[args[1]].type.form != Form::Dense;
    const bool givesColumn = result.cols == 1 && result.rows > 1;
    if (!isRow(result) && !(sparseIsSecond && !givesColumn)) return std::nullopt;
    return graph_.flip(product(Term::of(flipped[1]), Term::of(flipped[0])).node);
  }
  if (!primitive.transposed) return std::nullopt;
  const Shape whole = (primitive.fusion.is == Class::Map ? result : graph_.typeOf(args[0])).shape();
  bool anyWhole = false;
  for (const Ref arg : args) {
    if (graph_.typeOf(arg).shape() != whole) continue;
    if (!arg.transposed) return std::nullopt;
    anyWhole = true;
  }
  if (!anyWhole) return std::nullopt;
  return graph_.flip(apply(primitive.transposed(), termsOf(flipped))[0].node);
}

std::optional<Term> Builder::tryToRewrite(const Primitive& primitive, const std::vector<Ref>& args, Shape result) {
  constexpr int kDeepest = 8;
  if (rewrites_ >= kDeepest) return std::nullopt;
  ++rewrites_;
  const std::unique_ptr<int, void (*)(int*)> nesting(&rewrites_, [](int* depth) { --*depth; });
  return rewrite(*this, graph_, primitive.fusion, args, result);
}

Ref Builder::addScalar(Node node) {
  const auto all = [&](auto holds) {
    return std::all_of(node.args.begin(), node.args.end(), [&](Ref arg) { return holds(graph_[arg]); });
  };
  if (all([](const Node& arg) { return arg.op == Op::Constant; })) {
    std::array<Value, 3> operands;
    for (size_t k = 0; k < node.args.size(); ++k) operands[k] = graph_[node.args[k]].constant;
    return constantOf(computeOnHost(device, node, operands[0], operands[1], operands[2]));
  }
  const bool isRepeated = isDeviceLoop_ && !all(std::mem_fn(&Node::isInvariant));
  const bool isDeviceInteger = node.is(Class::Map) && node.type == Type::onDevice(ScalarType::Integer);
  // Integers must be exact, so the host waits for their operands where it can.
  if (isDeviceInteger && !isRepeated) node.type.form = Form::HostScalar;
  const bool isOnHost = node.type.form == Form::HostScalar;
  if (isOnHost && isRepeated) throw Refusal{origin.describe() + " needs the host"};
  node.isPredictable = all(std::mem_fn(&Node::isPredictable)) && (isOnHost || isTheSameOnEveryDevice(node.fusion.op));
  return isDeviceInteger && isRepeated ? addDeviceInteger(node) : addOne(node);
}

Ref Builder::addDeviceInteger(const Node& node) {
  using enum CellOp;
  const CellOp op = node.fusion.op;
  bool hasSmallStep = false;
  for (const Ref arg : node.args) {
    const Node& operand = graph_[arg];
    if (operand.type.form == Form::HostScalar && operand.type.scalar == ScalarType::Integer) assumeExact(Term::of(arg));
    const auto* step = std::get_if<int64_t>(&operand.constant);
    hasSmallStep =
        hasSmallStep || operand.type.scalar == ScalarType::Boolean || (step != nullptr && std::abs(*step) < 1024);
  }
  const Ref result = addOne(node);
  // A double holds such a count exactly for longer than any loop runs.
  if ((hasSmallStep && isAmong(op, {Add, Subtract})) || isAmong(op, {Min, Max, IfElse, Abs, Sign, Round, Floor, Ceil}))
    return result;
  if (!isAmong(op, {Add, Subtract, Multiply, IntegerDivide, Modulus}))
    throw Refusal{origin.describe() + " needs the host"};
  assumeExact(Term::of(result));
  // Adding 0 turns a double's -0 into the integer's only zero.
  return isAmong(op, {Add, Subtract}) ? result : map(Add, Term::of(result), int64_t{0}).node;
}

std::vector<Ref> Builder::add(Node node, const Types& types) {
  const auto refsOf = [&](const Node& giver) {
    std::vector<Ref> refs;
    for (const int result : giver.results) refs.push_back({result, graph_[result].isFlipped});
    return refs;
  };
  for (const Block& block : open_) {
    for (const int id : block.nodes) {
      Node& other = graph_[id];
      if (!computesTheSame(node, other)) continue;
      const Type known = graph_.typeOf(refsOf(other)[0]);
      if (known.shape() != types[0].shape() || known.form != types[0].form || known.scalar != types[0].scalar) continue;
      built_.repeats += known.isMatrix() || !other.isPredictable ? 1 : 0;
      other.isNeverMade = false;
      return refsOf(other);
    }
  }
  // Hoisting keeps one value for a node.
  node.isInvariant = node.isInvariant && types.size() == 1;
  for (const Ref arg : node.args) node.isInvariant = node.isInvariant && graph_[arg].isInvariant;
  node.storedCells = storedCellsOf(graph_, node);
  const int id = append(std::move(node));
  graph_.addResults(id, types.size(), true);
  Node& added = graph_[id];
  for (size_t k = 0; k < types.size(); ++k) {
    Type type = types[k];
    type.isInBlocks = std::any_of(added.args.begin(), added.args.end(), [&](Ref arg) {
      return type.isMatrix() && graph_[arg].type.isInBlocks && graph_[arg].type.rows == type.rows;
    });
    if (const Peers* peers = device.peers(); peers != nullptr && !isDeviceLoop_ && type.isMatrix())
      type.isInBlocks = type.isInBlocks || peers->isLarge(type.rows == 1 ? type.cols : type.rows, double(type.cells()));
    orient(added.results[k], type);
    graph_[added.results[k]].isInvariant = added.isInvariant;
  }
  return refsOf(added);
}

int Builder::append(Node node) {
  node.origin = origin;
  return open_.back().nodes.emplace_back(graph_.add(std::move(node)));
}

Block Builder::closeBlock() {
  Block block = std::move(open_.back());
  open_.pop_back();
  return block;
}

Builder::Mark Builder::mark() const {
  return {graph_.nodes.size(),
          open_.back().nodes.size(),
          open_.size(),
          built_.inputs.size(),
          built_.guards.size(),
          built_.repeats,
          isIntact};
}

void Builder::rollBack(const Mark& mark) {
  graph_.nodes.resize(mark.nodes);
  open_.resize(mark.blocks);
  open_.back().nodes.resize(mark.listed);
  built_.inputs.resize(mark.inputs);
  built_.guards.resize(mark.guards);
  built_.repeats = mark.repeats;
  isIntact = mark.isIntact;
  leafSamples_.erase(leafSamples_.lower_bound(graph_.size()), leafSamples_.end());
  samples_.clear();
}

}  // namespace degree::core::ir
