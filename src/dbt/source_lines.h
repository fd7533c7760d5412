#pragma once

#include "base/files.h"
#include "base/text.h"

// Finds the line of a template that a line of its compiled SQL came from.
namespace reble {

struct SourceLine {
  std::string file;
  int line = 1;
};

// `files` are the model's and then those of the ephemeral models in it, named from `root`. A line
// that a macro wrote is put at the first tag after the nearest line above it that is found.
SourceLine source_of(const fs::path& root, const Strings& files, std::string_view sql, int line);

// The same within one template. 0 if neither that line nor any above it is found.
int line_in_template(std::string_view text, std::string_view sql, int line, bool only_as_written);

}  // namespace reble
