#include "src/api/host_opcode.h"

#include <fmt/core.h>

#include <algorithm>

#include "context/text/wording.h"
#include "src/api/exchange.h"
#include "src/api/frame_access.h"

namespace degree::api {

struct CallState {
  /// Cells that the host may still be writing are no matrix yet, so that eviction cannot move them.
  struct Output {
    core::Value value;
    core::SharedBuffer cells;
    int64_t rows = 0;
    int64_t cols = 0;
  };

  const core::Operand& input(size_t position) const {
    if (position >= instruction.inputs().size()) throw RunError(fmt::format("it has no input {}", position));
    return *instruction.inputs()[position];
  }
  Output& output(size_t position) {
    if (position >= outputs.size()) throw RunError(fmt::format("it has no output {}", position));
    return outputs[position];
  }

  core::ExecutionContext& ec;
  const core::Instruction& instruction;
  std::vector<Output> outputs;
  /// What the host has pointers into.
  std::vector<std::shared_ptr<const void>> lent;
};

namespace {

class HostInstruction final : public core::Instruction {
 public:
  HostInstruction(std::shared_ptr<const HostOpcode> host, core::Fields& fields) : host_(std::move(host)) {
    fields.inputs(0, host_->inputs.size());
    for (size_t at = host_->inputs.size(); at < fields.size(); ++at) fields.output(at);
  }

  bool staysOnDevice() const override { return true; }

  void processInstruction(core::ExecutionContext& ec) const override {
    if (ec.isWorker()) throw RunError("it calls the host");
    CallState state{ec, *this, std::vector<CallState::Output>(outputs().size()), {}};
    callHost(state);
    for (size_t at = 0; at < outputs().size(); ++at) {
      CallState::Output& out = state.outputs[at];
      if (out.cells) out.value = core::GPUObject::fromDense(ec.device(), out.rows, out.cols, std::move(out.cells));
      if (core::isUnset(out.value)) {
        throw RunError(fmt::format("the host did not set the output {}", core::inQuotes(host_->outputs[at])));
      }
    }
    for (size_t at = 0; at < outputs().size(); ++at) ec.set(*outputs()[at], std::move(state.outputs[at].value));
  }

 private:
  void callHost(CallState& state) const {
    OpcodeCall call(state);
    try {
      host_->run(call);
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      throw RunError(error.what());
    }
  }

  std::shared_ptr<const HostOpcode> host_;
};

void requirePlainName(const std::string& name) {
  const auto isPlain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || !std::all_of(name.begin(), name.end(), isPlain)) {
    throw PlanError(fmt::format("the names of an opcode and its operands take letters, digits and _, unlike {}",
                                core::inQuotes(name)));
  }
}

}  // namespace

LoadedModule::LoadedModule(core::Device& device, std::string image) : device(device), image(std::move(image)) {
  core::KernelLoader* loader = device.backend().kernelLoader();
  if (loader == nullptr) {
    throw DeviceError(
        fmt::format("a kernel module needs a GPU, and this runtime is on the {}", device.backend().name()));
  }
  module = loader->load(this->image.c_str());
}

void addHostOpcode(core::OpcodeTable& table, HostOpcode opcode) {
  requirePlainName(opcode.name);
  if (!opcode.run) throw PlanError(fmt::format("the opcode {} has no function to run", core::inQuotes(opcode.name)));
  std::string fields;
  for (const auto* names : {&opcode.inputs, &opcode.outputs}) {
    for (const std::string& name : *names) {
      requirePlainName(name);
      fields += (fields.empty() ? "" : " ") + name;
    }
  }
  const auto host = std::make_shared<const HostOpcode>(std::move(opcode));
  table.add(host->name, fields, "The host's own.",
            [host](core::Fields& given) { return std::make_unique<HostInstruction>(host, given); });
}

}  // namespace degree::api

namespace degree {

bool OpcodeCall::isOnGpu() const { return !state_.ec.device().backend().sharesHostMemory(); }

CellType OpcodeCall::cellType() const { return api::cellTypeOf(state_.ec.device()); }

Value OpcodeCall::input(size_t position, Memory where) {
  const core::Operand& operand = state_.input(position);
  if (core::isMatrix(state_.ec.value(operand))) return matrix(position, where);
  return api::fromHostData(core::toHostScalar(state_.ec.scalar(operand)));
}

Matrix OpcodeCall::matrix(size_t position, Memory where) {
  core::Device& device = state_.ec.device();
  const core::Operand& operand = state_.input(position);
  const core::Matrix& held = state_.ec.matrix(operand);
  Matrix view;
  if (where == Memory::Host && device.isDiscrete()) {
    view = std::get<Matrix>(api::exportValue(device, operand.name, held, {.dense = true}));
  } else {
    const core::SharedBuffer cells = held->shareDenseCells();
    view = Matrix::view(cells->as<double>(), held->rows(), held->cols(), Layout::RowMajor,
                        device.isDiscrete() ? Memory::Device : Memory::Host);
    view.cellType = cellType();
    view.owner = cells;
  }
  state_.lent.push_back(view.owner);
  return view;
}

Frame OpcodeCall::frame(size_t position) { return api::FrameAccess::wrap(state_.ec.frame(state_.input(position))); }

double OpcodeCall::number(size_t position) { return state_.ec.number(state_.input(position)); }

void OpcodeCall::setOutput(size_t position, const Value& value) {
  api::CallState::Output& output = state_.output(position);
  core::Device& device = state_.ec.device();
  core::Value imported = api::importValue(device, state_.instruction.outputs()[position]->name, value);
  if (auto* matrix = std::get_if<core::Matrix>(&imported)) {
    const bool uploaded = device.isDiscrete() && std::get<Matrix>(value).memory == Memory::Host;
    if (uploaded) {
      device.wait();  // Pinned memory is read later.
    } else {
      *matrix = (*matrix)->clone();
    }
  }
  output = {std::move(imported)};
}

void OpcodeCall::setOutput(size_t position, const Frame& frame) {
  state_.output(position) = {api::FrameAccess::unwrap(frame)};
}

void* OpcodeCall::allocateOutput(size_t position, int64_t rows, int64_t cols) {
  api::CallState::Output& output = state_.output(position);
  core::checkShape(rows, cols);
  core::Device& device = state_.ec.device();
  output = {{}, device.allocateShared(rows * cols, device.cellType()), rows, cols};
  state_.lent.push_back(output.cells);
  return output.cells->data();
}

void OpcodeCall::launch(const KernelModule& module, const std::string& kernel, const LaunchConfig& config,
                        std::vector<void*> arguments) {
  core::Device& device = state_.ec.device();
  const std::shared_ptr<api::LoadedModule> loaded = module.loaded_.lock();
  if (!loaded || &loaded->device != &device) {
    throw DeviceError(fmt::format("this runtime did not load the module of the kernel {}", core::inQuotes(kernel)));
  }
  device.backend().kernelLoader()->launch(loaded->module->kernel(kernel),
                                          {config.grid, config.block, config.sharedBytes}, arguments.data());
}

}  // namespace degree
