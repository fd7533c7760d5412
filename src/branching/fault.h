#pragma once

#include <array>

#include "project/project.h"

namespace reble {

// Why a run on the base may not publish a model.
struct Fault {
  enum class Cause : uint8_t { Build, Check, Expectation, BreaksReader, Ancestor };

  const Model* model = nullptr;
  Cause cause = Cause::Build;
  // In one line. That of a build or a reader is an engine's message, which may quote a row.
  std::string reason;

  [[nodiscard]] const char* cause_name() const {
    static constexpr std::array kNames{"error", "check", "expectation", "breaks_reader",
                                       "ancestor"};
    return kNames.at(static_cast<size_t>(cause));
  }
};

using Faults = std::vector<Fault>;

inline Fault failed_build(const Model& model, const Error& error) {
  const std::string_view message = error.what();
  return {&model, Fault::Cause::Build, std::string(message.substr(0, message.find('\n')))};
}

}  // namespace reble
