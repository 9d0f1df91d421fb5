#pragma once

#include "context/variables/on_cpu.h"
#include "src/passes/schedule.h"

namespace degree::core::ir {

/// A matrix, or this rank's share of it, whose memory one of a kernel's nodes can take for its result.
struct Spare {
  std::weak_ptr<GPUObject> matrix;
  size_t result = 0;
};

using Spares = std::vector<Spare>;

/// `values` has one for each of the graph's nodes.
Spares findSpares(const Device& device, const Graph& graph, const Step& step, const Values& values);

/// Runs a step's stage, in blocks of rows or on the CPU if it must. `inputs` has a value for each of the kernel's nodes
/// that is an input, and the result one for each that is stored, in order. A store overwrites its buffer among
/// `loopBuffers`, and has no value. A spare is overwritten only if it is an input of the launch.
Values runStage(Device& device, const Graph& graph, const Step& step, const Values& inputs, const Values& loopBuffers,
                const Spares& spares);

/// The memory of a dense matrix or of a scalar on the device.
void* deviceMemoryOf(const Value& value);

}  // namespace degree::core::ir
