#include "context/variables/on_cpu.h"

#include <fmt/core.h>

#include <algorithm>

#include "context/ranks/split.h"
#include "context/text/wording.h"

namespace degree::core {

bool isSplit(const Value& value) { return isMatrix(value) && splitOf(*std::get<Matrix>(value)) != nullptr; }

Values gatherAll(Values values) {
  for (Value& value : values) {
    if (isSplit(value)) value = gatherWhole(std::get<Matrix>(value));
  }
  return values;
}

Values computeOnCpu(Device& device, const Values& operands, const Operation& operation) {
  if (std::ranges::any_of(operands, isSplit)) {
    const Values whole = gatherAll(operands);
    try {
      return operation(device, whole);
    } catch (const OutOfMemory&) {
      if (!device.memory().mayStream()) throw;
      return computeOnCpu(device, whole, operation);
    }
  }
  const Location& site = device.site();
  device.notice(fmt::format("{}this runs on the CPU, since it does not fit in the {} that {} offers",
                            site.line > 0 ? fmt::format("{}:{}: ", site.file, site.line) : "",
                            formatBytes(double(device.memory().capacity())), device.backend().name()));
  Device& cpu = device.cpu();
  Values results;
  {
    const Device::Use use(cpu);
    cpu.beginInstruction("", site);
    try {
      results = operation(cpu, moveTo(cpu, operands));
    } catch (...) {
      cpu.settleFaults();
      throw;
    }
    cpu.endInstruction();
  }
  return moveTo(device, results);
}

}  // namespace degree::core
