#include "kernels/cuda/convolver.h"

#include "degree/error.h"

namespace degree::core::cuda {

Convolver::Convolver(Backend& backend, Launcher& launcher) : backend_(backend), launcher_(launcher) {
  if (launcher.services.routes == Routes::Own) return;
  try {
    cudnn_ = loadCudnn(launcher);
  } catch (const Error& error) {
    launcher.services.notice("convolutions run without cuDNN, which may be faster: " + error.cause());
  }
}

double Convolver::secondsOf(const std::function<void()>& route) {
  route();  // The first call loads code and fills the pool.
  launcher_.services.noteWait();
  const uint64_t begin = backend_.mark();
  route();
  route();
  return backend_.secondsBetween(begin, backend_.mark());
}

ConvolutionRoute Convolver::choose(const Convolution& convolution, const ConvolutionCells& cells,
                                   const std::function<void()>& ownRoute) {
  ConvolutionRoute fastest;
  // The own route is timed with the products that it will have for good.
  launcher_.blas();
  double least = launcher_.services.routes == Routes::Library ? INFINITY : secondsOf(ownRoute);
  for (const ConvolutionRoute& route : cudnn_->routesFor(convolution)) {
    try {
      const double seconds = secondsOf([&] { route(cells); });
      if (seconds >= least) continue;
      least = seconds;
      fastest = route;
    } catch (const Error&) {
      backend_.wait();  // A route may lack its workspace or refuse the shape. Anything worse shows again here.
    }
  }
  return fastest;
}

void Convolver::run(const Convolution& convolution, const ConvolutionCells& cells,
                    const std::function<void()>& ownRoute) {
  constexpr size_t kMostShapes = 1024;
  auto found = chosen_.find(convolution);
  if (found == chosen_.end()) {
    if (!cudnn_ || launcher_.isCapturing() || chosen_.size() == kMostShapes) return ownRoute();
    found = chosen_.emplace(convolution, choose(convolution, cells, ownRoute)).first;
  }
  if (!found->second) return ownRoute();
  try {
    found->second(cells);
  } catch (const OutOfMemory&) {
    ownRoute();  // It can make do with less than that workspace.
  }
}

}  // namespace degree::core::cuda
