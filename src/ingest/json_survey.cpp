#include "ingest/json_survey.h"

#include <format>

#include "base/error.h"
#include "base/text.h"
#include "base/threads.h"

namespace reble {
namespace {

// DuckDB overflows its stack on deep nesting, and its time grows with the square of the keys.
constexpr size_t kMaxJsonDepth = 50;
constexpr size_t kMaxJsonKeys = 5000;
constexpr size_t kSureDigitsOfADouble = 15;
constexpr size_t kMostDigitsOfADouble = 17;
constexpr size_t kMaxRowBytes = 16 << 20;
constexpr int64_t kChunkBytes = 1 << 20;

std::string unescaped(const std::string& key) {
  const Json text = Json::parse('"' + key + '"', nullptr, false);
  return text.is_string() ? text.get<std::string>() : key;
}

size_t whole_digits(std::string_view number) {
  const std::string_view digits = trim(number, "-");
  return std::min(digits.find_first_of(".eE"), digits.size());
}

size_t significant_digits(std::string_view number) {
  const std::string_view digits = trim(number.substr(0, number.find_first_of("eE")), "-0.");
  return digits.size() - (digits.contains('.') ? 1 : 0);
}

// Whether a double in between would change what the number is as a value of `target`.
bool is_fragile(std::string_view number, const Type* target) {
  if (number == "-0") return target != nullptr;
  if (parse_number<int64_t>(number) || parse_number<uint64_t>(number)) return false;
  double value = 0;
  const auto [end, problem] = std::from_chars(number.begin(), number.end(), value);
  if (end != number.end()) return false;
  if (problem != std::errc() || number.find_first_of(".eE") == std::string_view::npos) return true;
  if (target == nullptr) return significant_digits(number) > kMostDigitsOfADouble;
  if (target->floating()) return whole_digits(number) > kSureDigitsOfADouble;
  return target->kind == Kind::String || significant_digits(number) > kSureDigitsOfADouble;
}

}  // namespace

JsonSurvey::JsonSurvey(const fs::path& path, const Fields& table_columns)
    : row_{.fields = table_columns},
      levels_{{.next_value = &row_, .key = &known_keys_.begin()->first}} {
  while (true) {
    throw_if_interrupted();
    const std::string chunk = read_file(path, static_cast<int64_t>(offset_), kChunkBytes);
    if (chunk.empty()) break;
    for (const char c : chunk) {
      in_string_ ? take_text(c) : take_syntax(c);
      ++offset_;
    }
  }
}

std::string JsonSurvey::with_fragile_values_quoted(std::string_view text) const {
  std::string quoted;
  size_t done = 0;
  for (const auto [begin, end] : fragile_) {
    const std::string_view value = text.substr(begin, end - begin);
    quoted.append(text.substr(done, begin - done)).append(dump_json(value));
    done = end;
  }
  return quoted.append(text.substr(done));
}

bool JsonSurvey::has_long_number(const std::string& key) const {
  return std::ranges::contains(long_number_keys_, key, unescaped);
}

Strings JsonSurvey::keys_alike_but_for_case() const {
  std::map<std::string, std::set<std::string>> spellings;
  for (const auto& known : known_keys_) {
    const std::string key = unescaped(known.first);
    spellings[lower(key)].insert(key);
  }
  Strings keys;
  for (const auto& [folded, spelt] : spellings) {
    if (spelt.size() > 1) keys.append_range(spelt);
  }
  return keys;
}

void JsonSurvey::take_text(char c) {
  in_string_ = is_escaped_ || c != '"';
  is_escaped_ = !is_escaped_ && c == '\\';
  if (in_string_ && text_.size() < kChunkBytes) text_ += c;
}

void JsonSurvey::take_syntax(char c) {
  if ((c >= '0' && c <= '9') || c == '-' ||
      (!number_.empty() && std::string_view("+.eE").contains(c))) {
    if (number_.size() == kChunkBytes)
      throw Error(std::format("line {} has a number of over a million digits", line_),
                  "write it as a string");
    number_ += c;
    return;
  }
  if (!number_.empty()) take_number();
  if (c == '"') {
    in_string_ = true;
    text_.clear();
  } else if (c == ':' && previous_ == '"') {
    take_key();
  } else if (c == '{' || c == '[') {
    open(c);
  } else if ((c == '}' || c == ']') && levels_.size() > 1) {
    close();
  } else if (c == '\n') {
    ++line_;
  }
  if (c > ' ') previous_ = c;
}

void JsonSurvey::take_number() {
  const Level& level = levels_.back();
  if (whole_digits(number_) > kSureDigitsOfADouble) long_number_keys_.insert(*level.key);
  if (!is_verbatim_ && is_fragile(number_, level.next_value))
    fragile_.push_back({offset_ - number_.size(), offset_});
  number_.clear();
}

void JsonSurvey::take_key() {
  Level& level = levels_.back();
  auto& [key, holders] = *known_keys_.try_emplace(text_).first;
  level.key = &key;
  holders.resize(std::max(holders.size(), levels_.size()), std::string::npos);
  if (std::exchange(holders[levels_.size() - 1], level.begin) == level.begin && !is_verbatim_ &&
      levels_.size() > 1)
    throw Error(std::format("line {} has the key \"{}\" twice in one object", line_, key),
                "keep the value that is meant");
  if (known_keys_.size() > kMaxJsonKeys + 1)
    throw Error(std::format("by line {} it has more than {} different keys, and each would be a "
                            "column",
                            line_, kMaxJsonKeys),
                "where keys are data, such as ids, write a list of objects or a string instead");
  if (level.type == nullptr || level.type->kind != Kind::Struct) return;
  const auto [known, is_new] = field_types_.try_emplace({level.type, level.key});
  if (is_new) {
    const Field* field = find_named(level.type->fields, unescaped(text_));
    known->second = field == nullptr ? nullptr : &field->type;
  }
  level.next_value = known->second;
}

void JsonSurvey::open(char bracket) {
  if (levels_.size() > kMaxJsonDepth)
    throw Error(std::format("line {} is nested more than {} levels deep", line_, kMaxJsonDepth),
                "flatten it, or write the deep part as a string");
  Level level{.type = levels_.back().next_value, .key = levels_.back().key, .begin = offset_};
  const Kind kind = level.type == nullptr ? Kind::Unknown : level.type->kind;
  if (bracket == '[' && levels_.size() == 1) {
    level.next_value = std::exchange(level.type, nullptr);  // An array of rows.
  } else if (kind == Kind::List || kind == Kind::Map) {
    level.next_value = &level.type->fields.back().type;
  } else if (kind == Kind::String) {
    is_verbatim_ = true;
  }
  levels_.push_back(level);
}

void JsonSurvey::close() {
  if (levels_.back().type == &row_ && offset_ - levels_.back().begin > kMaxRowBytes)
    throw Error(std::format("line {} has an object of more than 16 MiB", line_),
                "put one smaller object on each line");
  if (is_verbatim_ && levels_.back().type != nullptr) {
    fragile_.push_back({levels_.back().begin, offset_ + 1});
    is_verbatim_ = false;
  }
  levels_.pop_back();
}

}  // namespace reble
