#pragma once

#include <map>

#include "base/error.h"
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

// The last line of each name, for the code that reads one group of entries.
class HeaderEntries {
 public:
  HeaderEntries(const std::vector<HeaderLine>& lines, std::string file);

  [[nodiscard]] bool has(const std::string& name) const { return lines_.contains(name); }
  [[nodiscard]] const std::map<std::string, HeaderLine>& lines() const { return lines_; }
  // Without quotes, and without a remark in brackets. Empty if there is no such entry.
  [[nodiscard]] std::string word(const std::string& name) const;
  [[nodiscard]] Strings list(const std::string& name) const;
  // At that entry's line.
  [[nodiscard]] Error refuse(const std::string& name, const std::string& message,
                             std::string hint) const;

 private:
  std::map<std::string, HeaderLine> lines_;
  std::string file_;
};

// The entries of the kinds with memory. For any other kind they are comments.
void read_memory_entries(const HeaderEntries& entries, Declaration& model);

// Descriptions and tags. These entries may repeat, and each line adds to the last.
void read_description_entries(const std::vector<HeaderLine>& lines, const std::string& file,
                              Declaration& model);
// Of a line named "description(amount)". Empty for any other.
std::string described_column(const HeaderLine& line);

// A line's name as a check is read: "warn not-null" is the words "not" and "null", and a warning.
struct CheckName {
  Strings words;
  bool is_warning = false;
};

CheckName read_check_name(std::string_view name);

std::vector<Check> checks_in_header(const std::vector<HeaderLine>& lines, const std::string& file);

}  // namespace reble
