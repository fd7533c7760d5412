#include <format>

#include "project/sql_files/header.h"

namespace reble {
namespace {

constexpr std::string_view kDescription = "description";

// Only a pair that encloses the whole text.
std::string_view without_quotes(std::string_view text) {
  const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'') &&
                         text.find(text[0], 1) == text.size() - 1;
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

void add_to_description(std::string& description, const HeaderLine& line, const std::string& file) {
  description += description.empty() ? "" : " ";
  description += without_quotes(line.value);
  if (description.size() > kMaxDescriptionBytes)
    throw Error(Exit::BadModel,
                std::format("{}:{}: a description may have {} bytes at most", file, line.number,
                            with_commas(kMaxDescriptionBytes)),
                "shorten it, and keep the rest as a comment");
}

}  // namespace

std::string described_column(const HeaderLine& line) {
  if (!line.name.starts_with(kDescription)) return {};
  const std::string_view rest = trim(std::string_view(line.name).substr(kDescription.size()));
  if (!rest.starts_with('(') || !rest.ends_with(')')) return {};
  return std::string(trim(rest.substr(1, rest.size() - 2), " \t\"'`"));
}

void read_description_entries(const std::vector<HeaderLine>& lines, const std::string& file,
                              Declaration& model) {
  for (const HeaderLine& line : lines) {
    if (line.value.empty()) continue;
    if (line.name == kDescription) {
      add_to_description(model.description, line, file);
    } else if (const std::string column = described_column(line); !column.empty()) {
      add_to_description(model.column_descriptions[column], line, file);
    } else if (line.name == "tags" || line.name == "tag") {
      model.tags.append_range(HeaderEntries({line}, file).list(line.name));
    }
  }
}

}  // namespace reble
