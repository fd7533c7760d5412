#include <format>

#include "base/files.h"
#include "project/sql_files/header.h"
#include "project/sql_files/loader.h"
#include "project/sql_files/sql_file.h"

namespace reble {
namespace {

bool means_warning(std::string_view word) {
  return same_name(word, "warn") || same_name(word, "warning");
}

// Double quotes are kept, since they tell a name with a dot from a field of a struct.
Strings split_outside_quotes(std::string_view text, std::string_view separators) {
  Strings items(1);
  bool is_quoted = false;
  for (const char c : text) {
    is_quoted = is_quoted != (c == '"');
    if (!is_quoted && separators.contains(c)) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  for (std::string& item : items) item = std::string(trim(trim(item), "'`"));
  std::erase(items, "");
  return items;
}

Strings listed_columns(std::string_view text) { return split_outside_quotes(text, ",;()[]"); }

// "a -> t.x", "a, b -> t(x, y)", or "a -> t" where the names are the same.
bool read_reference(std::string_view value, Check& check) {
  const size_t arrow = value.find("->");
  if (arrow == std::string_view::npos) return false;
  check.columns = listed_columns(value.substr(0, arrow));
  const std::string_view target = value.substr(arrow + 2);
  const size_t bracket = target.find('(');
  check.other_table = split_outside_quotes(target.substr(0, bracket), ".");
  check.other_columns = check.columns;
  if (bracket != std::string_view::npos) {
    check.other_columns = listed_columns(target.substr(bracket));
  } else if (check.other_table.size() > 1) {
    check.other_columns = {check.other_table.back()};
    check.other_table.pop_back();
  }
  for (std::string& part : check.other_table) part = std::string(trim(part, "\""));
  check.name = std::format("references({} -> {}({}))", join(check.columns),
                           join(check.other_table, "."), join(check.other_columns));
  return !check.columns.empty() && !check.other_table.empty() &&
         check.columns.size() == check.other_columns.size();
}

// Any spelling is taken, since a check that passed for a comment would silently never run.
void add_checks(const HeaderLine& line, const std::string& file, std::vector<Check>& checks) {
  const auto [words, is_warning] = read_check_name(line.name);
  Check check{.place = std::format("{}:{}", file, line.number), .is_warning = is_warning};
  const std::string kind = join(words, "");
  std::string_view value = line.value;
  if (const size_t colon = value.find(':');
      kind.empty() && check.is_warning && colon != std::string_view::npos) {
    add_checks({"warn " + lower(value.substr(0, colon)), std::string(trim(value.substr(colon + 1))),
                line.number},
               file, checks);
    return;
  }
  if (const size_t bracket = value.rfind(" ("); bracket != std::string_view::npos &&
                                                value.ends_with(')') &&
                                                means_warning(trim(value.substr(bracket), " ()"))) {
    check.is_warning = true;
    value = trim(value.substr(0, bracket));
  }
  const auto require = [&](bool is_sound, std::string_view example) {
    if (is_sound) return;
    throw Error(
        Exit::BadModel,
        std::format("{}: cannot read the check '{}: {}'", check.place, line.name, line.value),
        std::format("write it as in: -- {}", example));
  };
  if (kind == "notnull") {
    require(!listed_columns(value).empty(), "not_null: id, amount");
    check.kind = Check::Kind::NotNull;
    for (const std::string& column : listed_columns(value)) {
      check.columns = {column};
      check.name = std::format("not_null({})", column);
      checks.push_back(check);
    }
    return;
  }
  if (kind == "unique") {
    check.kind = Check::Kind::Unique;
    check.columns = listed_columns(value);
    check.name = std::format("unique({})", join(check.columns));
    require(!check.columns.empty(), "unique: id");
  } else if (kind == "references" || kind == "reference") {
    check.kind = Check::Kind::References;
    require(read_reference(value, check), "references: customer_id -> customers(id)");
  } else if (kind == "check" || kind == "checks") {
    check.kind = Check::Kind::Expression;
    check.sql = trim(value, "; \t");
    check.name = std::format("check({})", check.sql);
    require(!check.sql.empty(), "check: amount >= 0");
  } else {
    return;
  }
  checks.push_back(check);
}

Check read_check_file(const fs::path& file, const fs::path& folder, const fs::path& root) {
  Check check{.name = file.lexically_relative(folder).replace_extension(),
              .place = file.lexically_relative(root)};
  check.sql = sql_text(read_sql_bytes(file), check.place);
  for (const auto& [name, value, number] : header_lines(check.sql)) {
    if (name != "severity") continue;
    check.is_warning = means_warning(value);
    if (!check.is_warning && !same_name(value, "error"))
      throw Error(Exit::BadModel,
                  std::format("{}:{}: unknown severity '{}'", check.place, number, value),
                  "use error or warn");
  }
  return check;
}

}  // namespace

CheckName read_check_name(std::string_view name) {
  CheckName read{.words = split_list(name, " \t_-()[],")};
  read.is_warning = std::erase_if(read.words, means_warning) > 0;
  std::erase(read.words, "error");
  return read;
}

std::vector<Check> checks_in_header(const std::vector<HeaderLine>& lines, const std::string& file) {
  std::vector<Check> checks;
  for (const HeaderLine& line : lines) add_checks(line, file, checks);
  return checks;
}

std::vector<Check> load_check_files(const ProjectFolders& folders) {
  const fs::path& folder = folders.checks;
  if (!folder.empty() && folder != folders.root / "checks" && !fs::is_directory(folder))
    throw Error(Exit::Usage,
                std::format("checks.path names {}, which is no folder, so no check would run",
                            folder.string()),
                "correct it in reble.yml, or make the folder");
  std::vector<Check> checks;
  for (const fs::path& file : find_sql_files(folder))
    checks.push_back(read_check_file(file, folder, folders.root));
  return checks;
}

}  // namespace reble
