#pragma once

#include "project/model.h"

// The leading "-- name: value" lines of a file. What reads them throws Error with Exit::BadModel,
// naming file and line.
namespace reble {

Declaration parse_header(std::string_view sql, const std::string& file);
// For a line that looks like an entry and would be passed over as a comment.
void refuse_header_slips(std::string_view sql, const std::string& file);

struct HeaderLine {
  std::string name;  // In lower case.
  std::string value;
  int number = 0;
};

std::vector<HeaderLine> header_lines(std::string_view sql);
// The name under which an entry that is no check is looked up: "sorted-by" is "sort_by".
std::string setting_name(std::string_view name);

// A line's name as a check is read: "warn not-null" is the words "not" and "null", and a warning.
struct CheckName {
  Strings words;
  bool is_warning = false;
};

CheckName read_check_name(std::string_view name);

std::vector<Check> checks_in_header(const std::vector<HeaderLine>& lines, const std::string& file);

}  // namespace reble
