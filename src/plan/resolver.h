#pragma once

#include <map>
#include <memory>
#include <string>

#include "src/plan/program.h"

namespace degree::core {

/// Finds the functions that one run calls by name: in its plan, or else in SystemDS's library, through the environment.
class FunctionResolver {
 public:
  FunctionResolver(const Program& program, Environment& environment) : program_(program), environment_(environment) {}
  /// It knows what `other` does so far.
  FunctionResolver(const FunctionResolver& other, Environment& environment)
      : program_(other.program_), environment_(environment), compiled_(other.compiled_) {}

  /// `name` is `NAMESPACE::NAME`, one of the default namespace, or one of the library, where the kind of the first
  /// argument chooses among a function's forms. Throws RunError. The function lives as long as the resolver.
  const Function& resolve(const std::string& name, const Value& firstArgument = {});

 private:
  const Function* findInLibrary(const std::string& name, const Value& firstArgument) const;
  void compile(const std::string& name);
  [[noreturn]] void refuse(const std::string& name) const;

  const Program& program_;
  Environment& environment_;
  /// By the name of the function that each was compiled for.
  std::map<std::string, std::shared_ptr<const Program>> compiled_;
};

}  // namespace degree::core
