#include "ingest/inference.h"

#include <format>
#include <map>
#include <ranges>

#include "ingest/conversion.h"

namespace reble {
namespace {

using Column = SourceFile::Column;
using Typing = SourceFile::Typing;

// The type of a column that needs no guess from its text.
std::optional<Type> stated_type(DuckDbSession& session, const SourceFile& file,
                                const Column& column) {
  if (column.typing == Typing::Declared) {
    if (column.seems && holds_every_value(session, file, column, *column.seems))
      return column.seems;
    if (column.type.kind != Kind::TimestampNs) return column.type;
    // pandas writes nanoseconds whatever it holds, and they would need a version 3 table.
    const bool needed = session.rows(std::format("SELECT bool_or(epoch_ns({}) % 1000 <> 0) FROM {}",
                                                 column.value, file.from))[0][0] == true;
    return Type{.kind = needed ? Kind::TimestampNs : Kind::Timestamp};
  }
  if (!column.seems || column.seems->kind == Kind::Long) return std::nullopt;
  const std::string too_long = std::format(
      R"(SELECT bool_or(regexp_full_match({}, '-?\d{{16,}}')) FROM {})", column.value, file.from);
  return session.rows(too_long)[0][0] == true ? Type{.kind = Kind::String} : *column.seems;
}

// Finds, for each column of a file, the first type that all its values suggest. To try every type
// on every value takes a second for each MB. So the first rows make the choice, one pass over the
// file tries only that, and a value that it finds against it makes the next choice.
class TypeSearch {
 public:
  TypeSearch(DuckDbSession& session, const SourceFile& file) : session_(session), file_(file) {}

  // Kind::Unknown for a column without any value.
  std::vector<Type> run() {
    for (const Column& column : file_.columns) {
      const std::optional<Type> stated = stated_type(session_, file_, column);
      const bool only_times = column.typing == Typing::MaybeTime && !column.seems;
      if (!stated) {
        open_.push_back({.place = types_.size(),
                         .candidates = std::views::iota(only_times ? kFirstTime : 0, all_.size()) |
                                       std::ranges::to<std::vector>()});
      }
      types_.push_back(stated.value_or(Type{.kind = Kind::Unknown}));
    }
    if (!open_.empty()) rule_out_by(first_rows());
    while (!open_.empty()) {
      for (Search& search : open_) search.is_contested = false;
      rule_out_by(objections());
      std::erase_if(open_, [](const Search& search) { return !search.is_contested; });
    }
    return types_;
  }

 private:
  struct Search {
    size_t place = 0;
    std::vector<size_t> candidates;  // Places in `all_`.
    bool is_contested = false;
  };
  static constexpr size_t kFirstTime = 4;
  static constexpr size_t kSampledValues = 5000;

  // These two give rows of two lists: texts, and the positions in `open_` of their searches.
  [[nodiscard]] std::string first_rows() const {
    Strings texts;
    for (const Search& search : open_) texts.push_back(trimmed(file_.columns[search.place]));
    return std::format("SELECT [{}], range({}) FROM {} LIMIT {}", join(texts), texts.size(),
                       file_.from, 1 + (kSampledValues / texts.size()));
  }

  // The columns of one type are tested as one, since a test takes some milliseconds to prepare.
  [[nodiscard]] std::string objections() const {
    struct Group {
      Type type;
      Strings texts;
      Strings positions;
    };
    std::map<Kind, Group> groups;
    for (const auto& [position, search] : std::views::enumerate(open_)) {
      Group& group = groups[types_[search.place].kind];
      group.type = types_[search.place];
      group.texts.push_back(trimmed(file_.columns[search.place]));
      group.positions.push_back(std::to_string(position));
    }
    Strings stacked;
    Strings objections;
    Strings positions;
    size_t height = 0;
    for (const auto& [kind, group] : groups) {
      const std::string text = std::format("text{}", stacked.size());
      stacked.push_back(std::format("unnest([{}]) AS {}", join(group.texts), text));
      objections.push_back(
          std::format("max(CASE WHEN {0} IS NULL OR {1} THEN NULL ELSE {0} END)", text,
                      kind == Kind::Unknown ? "false" : suggests(text, group.type)));
      positions.push_back(std::format("[{}][level + 1]", join(group.positions)));
      height = std::max(height, group.texts.size());
    }
    return std::format(
        "SELECT [{}], [{}] FROM (SELECT {}, unnest(range({})) AS level FROM {}) GROUP BY level",
        join(objections), join(positions), join(stacked), height, file_.from);
  }

  void rule_out_by(const std::string& lists) {
    Strings tests;
    for (const Type& type : all_)
      tests.push_back(std::format("bool_and({})", suggests("text", type)));
    for (const Json& row : session_.rows(std::format(
             "SELECT search, [{}] FROM (SELECT unnest(texts) AS text, unnest(searches) AS search "
             "FROM ({}) AS lists(texts, searches)) WHERE text IS NOT NULL GROUP BY search",
             join(tests), lists))) {
      Search& search = open_.at(row[0]);
      std::erase_if(search.candidates, [&](size_t type) { return row[1][type] != true; });
      search.is_contested = true;
      types_[search.place] =
          search.candidates.empty() ? Type{.kind = Kind::String} : all_[search.candidates.front()];
    }
    std::erase_if(open_, [](const Search& search) { return search.candidates.empty(); });
  }

  const std::vector<Type> all_{{Kind::Boolean},    {Kind::Long}, {Kind::Decimal, 38},
                               {Kind::Double},     {Kind::Date}, {Kind::Timestamp},
                               {Kind::TimestampTz}};
  DuckDbSession& session_;
  const SourceFile& file_;
  std::vector<Type> types_;
  std::vector<Search> open_;
};

// A guess, which the conversion of each value then checks.
Type widest(const Type& a, const Type& b) {
  if (a.kind == Kind::Unknown || can_promote(a, b)) return b;
  if (b.kind == Kind::Unknown || can_promote(b, a) || a.nested()) return a;
  const auto both_within = [&](Kind low, Kind high) {
    return std::min(a.kind, b.kind) >= low && std::max(a.kind, b.kind) <= high;
  };
  if (both_within(Kind::Int, Kind::Decimal) || both_within(Kind::Date, Kind::TimestampNs))
    return a.kind > b.kind ? a : b;
  return {.kind = Kind::String};
}

}  // namespace

Fields infer_columns(DuckDbSession& session, std::vector<SourceFile>& files) {
  struct Finding {
    const SourceFile* file;
    Column* column;
    Type type;
    size_t position;
  };
  std::vector<Finding> findings;
  Fields columns;
  for (SourceFile& file : files) {
    const std::vector<Type> types = TypeSearch(session, file).run();
    for (const auto& [column, type] : std::views::zip(file.columns, types)) {
      const Field* known = find_named(columns, column.name);
      if (known == nullptr)
        known = &columns.emplace_back(Field{.name = column.name, .type = {Kind::Unknown}});
      const Finding& found = findings.emplace_back(&file, &column, type, known - columns.data());
      columns[found.position].type = widest(known->type, found.type);
    }
  }
  for (const auto& [file, column, own_type, position] : findings) {
    Type& shared = columns[position].type;
    if (shared.kind >= Kind::String || own_type.nested() || own_type == shared) continue;
    if (!holds_every_value(session, *file, *column, shared)) shared = {.kind = Kind::String};
  }
  for (const auto& [file, column, own_type, position] : findings) {
    column->is_proven =
        column->typing != Typing::Declared && !column->seems && own_type == columns[position].type;
  }
  for (Field& column : columns) {
    if (column.type.kind == Kind::Unknown) column.type = {.kind = Kind::String};
  }
  return columns;
}

}  // namespace reble
