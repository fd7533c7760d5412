#include "project/recorded_model.h"

#include <array>
#include <format>
#include <utility>

#include "base/error.h"
#include "base/json.h"

namespace reble {
namespace {

constexpr std::string_view kDefinitionsMark = "\n-- reble: built with these definitions\n";
constexpr std::string_view kHeadStart = "-- ";
constexpr std::string_view kBodyStart = "-- | ";
// More than a file of SQL can have. To parse a definition takes a byte for each line above it.
constexpr int kMaxRecordedLine = 4 << 20;
constexpr std::array kSupplies{"file", "command line", "environment"};
constexpr std::array kDefinitionKinds{Definition::Kind::Variable, Definition::Kind::Macro,
                                      Definition::Kind::TableMacro, Definition::Kind::Inline};

std::string lines_for(const Definition& used) {
  Json head = {{"kind", name_of(used.kind)}, {"name", used.name}};
  std::string body;
  if (used.kind == Definition::Kind::Variable) {
    head["from"] = kSupplies.at(std::to_underlying(used.supply));
    if (!used.is_secret()) head["value"] = used.text;
  } else {
    if (!used.space.empty()) head["namespace"] = used.space;
    head.update({{"file", used.file}, {"line", used.line}});
    for (const std::string& line : split(used.text, '\n'))
      body += std::string(kBodyStart) + line + "\n";
  }
  return std::string(kHeadStart) + dump_json(head) + "\n" + body;
}

Definition definition_from(const Json& head) {
  const auto* kind = std::ranges::find(kDefinitionKinds, head.at("kind").get<std::string>(),
                                       [](auto one) { return std::string(name_of(one)); });
  const auto* supply = std::ranges::find(kSupplies, head.value("from", "file"));
  const int line = head.value("line", 1);
  if (kind == kDefinitionKinds.end() || supply == kSupplies.end() || line < 1 ||
      line > kMaxRecordedLine)
    throw Error("a recorded definition is of an unknown kind", "upgrade reble");
  return {.kind = *kind,
          .name = head.at("name"),
          .space = head.value("namespace", ""),
          .text = head.value("value", ""),
          .file = head.value("file", ""),
          .line = line,
          .supply = static_cast<Definition::Supply>(supply - kSupplies.begin())};
}

}  // namespace

std::string with_definitions(const std::string& text, const DefinitionList& uses) {
  // Only the last mark counts, so a text that has one of its own gets another.
  if (uses.empty() && !text.contains(kDefinitionsMark)) return text;
  std::string sql = text + std::string(kDefinitionsMark);
  for (const DefinitionPtr& used : uses) sql += lines_for(*used);
  return sql;
}

std::string readable_sql(std::string_view recorded) {
  const size_t mark = recorded.rfind(kDefinitionsMark);
  std::string text(recorded.substr(0, mark));
  if (const size_t config = text.rfind(kDbtRecordMark); config != std::string::npos) {
    const Json entries = Json::parse(text.substr(config + kDbtRecordMark.size()), nullptr, false);
    text.resize(config);
    for (const char* key : {"step", "snapshot", "time", "partition_by", "contract", "options"}) {
      if (const Json& entry = member(entries, key); !entry.empty())
        text += std::format("\n-- {}: {}", key, dump_json(entry));
    }
  }
  if (mark == std::string_view::npos) return text;
  for (const std::string& line : split(recorded.substr(mark + kDefinitionsMark.size()), '\n')) {
    if (line.starts_with(kBodyStart)) {
      text += "\n" + line.substr(kBodyStart.size());
    } else if (const Json head = Json::parse(trim(line, "- "), nullptr, false); head.is_object()) {
      const auto word = [&](const char* key) {
        return member(head, key).is_string() ? head.at(key).get<std::string>() : "";
      };
      text += std::format("\n\n-- {} {}{}", word("kind"), word("name"),
                          head.contains("value") ? " = " + word("value") : "");
    }
  }
  return text;
}

RecordedModel read_recorded(std::string_view sql, const Definitions& today) {
  const size_t mark = sql.rfind(kDefinitionsMark);
  RecordedModel model{std::string(sql.substr(0, mark))};
  if (mark == std::string_view::npos) return model;
  std::vector<std::pair<Definition, Strings>> found;
  try {
    for (const std::string& line : split(sql.substr(mark + kDefinitionsMark.size()), '\n')) {
      if (line.starts_with(kBodyStart) && !found.empty()) {
        found.back().second.push_back(line.substr(kBodyStart.size()));
      } else if (line.starts_with(kHeadStart)) {
        found.emplace_back(definition_from(parse_json(line.substr(kHeadStart.size()))), Strings());
      }
    }
  } catch (const Json::exception& error) {
    throw Error(std::string("a recorded definition is damaged: ") + error.what());
  }
  for (auto& [definition, lines] : found) {
    definition.text += join(lines, "\n");
    const DefinitionPtr known = definition.is_secret()
                                    ? today.find(Definition::Kind::Variable, definition.name)
                                    : define(std::move(definition));
    if (known) model.definitions.set(known);
  }
  return model;
}

}  // namespace reble
