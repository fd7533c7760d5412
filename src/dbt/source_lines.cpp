#include "dbt/source_lines.h"

#include <algorithm>

#include "base/error.h"

namespace reble {
namespace {

// Shorter ones, such as a lone bracket, are everywhere.
constexpr size_t kLeastTellingBytes = 4;

Strings trimmed_lines(std::string_view text) {
  Strings lines = split(text, '\n');
  for (std::string& line : lines) line = std::string(trim(line));
  return lines;
}

size_t first_tag(std::string_view line) { return std::min(line.find("{{"), line.find("{%")); }

// A line with tags fits by its words before the first and after the last.
bool gives(const std::string& written, const std::string& compiled) {
  const size_t tag = first_tag(written);
  if (tag == std::string::npos) return written == compiled && written.size() >= kLeastTellingBytes;
  const std::string before = written.substr(0, tag);
  const std::string after = written.substr(written.rfind('}') + 1);
  return before.size() + after.size() >= kLeastTellingBytes && compiled.starts_with(before) &&
         compiled.ends_with(after);
}

}  // namespace

int line_in_template(std::string_view text, std::string_view sql, int line, bool only_as_written) {
  const Strings written = trimmed_lines(text);
  const Strings compiled = trimmed_lines(sql);
  const size_t wanted = std::min<size_t>(line, compiled.size()) - 1;
  for (size_t at = wanted; at <= wanted; --at) {
    std::vector<size_t> places;
    for (size_t place = 0; place < written.size(); ++place) {
      if (gives(written[place], compiled[at])) places.push_back(place);
    }
    if (places.empty() && only_as_written) return 0;
    if (places.empty()) continue;
    const size_t earlier =
        std::count(compiled.begin(), compiled.begin() + std::ptrdiff_t(at), compiled[at]);
    size_t found = places[std::min(earlier, places.size() - 1)];
    for (size_t next = found + 1; at < wanted && next < written.size(); ++next) {
      if (first_tag(written[next]) == std::string::npos) continue;
      found = next;
      break;
    }
    return static_cast<int>(found) + 1;
  }
  return 0;
}

SourceLine source_of(const fs::path& root, const Strings& files, std::string_view sql, int line) {
  try {
    for (const std::string& file : files) {
      if (const int found = line_in_template(read_file(root / file), sql, line, true))
        return {file, found};
    }
    return {files[0], std::max(line_in_template(read_file(root / files[0]), sql, line, false), 1)};
  } catch (const Error&) {
    return {files[0], line};
  }
}

}  // namespace reble
