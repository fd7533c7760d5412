#include "migrations/ddl/script.h"

#include <format>
#include <ranges>
#include <set>

#include "migrations/ddl/parser.h"

namespace reble::ddl {
namespace {

// Where a second comment starts within this one, as in lines that were commented out. The dashes of
// a banner start none.
size_t inner_comment(const Token& comment) {
  const std::string text = " " + comment.text + " ";
  if (trim(text).ends_with('-')) return std::string::npos;
  for (size_t at = 1; at + 2 < text.size(); ++at) {
    const std::string_view pair = std::string_view(text).substr(at, 2);
    if (pair == "/*" || (pair == "--" && text[at - 1] != '-' && text[at + 2] != '-')) return at - 1;
  }
  return std::string::npos;
}

// "--- Downgrade: never ---" gives {"downgrade", "never"}.
Strings words_of(const Token& comment) {
  return split_list(underscored(lower(comment.text.substr(0, inner_comment(comment)))), "_");
}

bool is_heading(const Token& comment) {
  if (inner_comment(comment) != std::string::npos) return false;
  const Strings words = words_of(comment);
  if (words.empty() || (words[0] != "upgrade" && words[0] != "downgrade")) return false;
  return words.size() == 1 ||
         (words.size() == 2 && (words[1] == "nothing" || join(words, " ") == "downgrade never"));
}

// Taken for an ordinary comment, it would make the downgrade a part of the upgrade.
bool resembles_downgrade(const Strings& words) {
  constexpr size_t kLongestHeading = 4;
  const auto is_telling = [](const std::string& word) {
    return word.starts_with("down")
               ? word.size() == 4 || word[4] == 'g' || word.ends_with("rade")
               : std::ranges::contains(Strings{"rollback", "roll", "undo", "revert"}, word);
  };
  return !words.empty() && words[0] != "description" &&
         std::ranges::any_of(
             words | std::views::take(words.size() > kLongestHeading ? 1 : kLongestHeading),
             is_telling);
}

class ScriptParser {
 public:
  ScriptParser(std::string_view text, const std::string& origin) : in_(text, origin) {}

  Script parse() {
    while (true) {
      read_headings();
      if (in_.at_end()) break;
      if (!in_.accept(";")) read_statement();
    }
    if (doubtful_ && doubtful_ < last_statement_ && !seen_.contains("downgrade")) {
      throw Error("this comment looks like the start of the downgrade",
                  "write exactly '-- downgrade', or reword the comment")
          .at(in_.place(*doubtful_));
    }
    if (script_.upgrade.empty() && !closed_.contains("upgrade")) {
      throw in_
          .error("the upgrade has no statements",
                 "write them under '-- upgrade', or head it '-- upgrade: nothing'")
          .as("NotImplementedError");
    }
    return std::move(script_);
  }

 private:
  void read_headings() {
    for (const Token& comment : in_.comments()) {
      const Strings words = words_of(comment);
      if (!is_heading(comment)) {
        if (!doubtful_ && resembles_downgrade(words)) doubtful_ = comment.start;
        continue;
      }
      section_ = words[0];
      doubtful_.reset();
      if (!seen_.insert(section_).second)
        throw Error(std::format("a second {} starts here", section_)).at(in_.place(comment.start));
      if (words.size() == 1) continue;
      closed_.insert(section_);
      if (section_ == "downgrade")
        script_.downgrade_kind =
            words[1] == "never" ? Script::Downgrade::Never : Script::Downgrade::Written;
    }
  }

  void read_statement() {
    last_statement_ = in_.peek().start;
    if (closed_.contains(section_))
      throw in_.error(std::format("the heading says that the {} has no statements", section_));
    seen_.insert(section_);
    in_.use_duckdb_strings(in_.sees("INSERT") || in_.sees("UPDATE") || in_.sees("DELETE") ||
                           in_.sees("MERGE"));
    const Cursor start = in_;
    (section_ == "upgrade" ? script_.upgrade : script_.downgrade)
        .append_range(parse_statement(in_));
    check_statement_count(script_.upgrade.size() + script_.downgrade.size(), start);
    if (section_ == "downgrade") script_.downgrade_kind = Script::Downgrade::Written;
    refuse_heading_within(start);
    if (!in_.at_end() && !in_.sees(";") && !has_heading(in_)) throw in_.expected("';'");
  }

  static bool has_heading(const Cursor& cursor) {
    return std::ranges::any_of(cursor.comments(), is_heading);
  }

  // An expression runs on to the next ';', and so past a heading if the ';' before it is missing.
  void refuse_heading_within(Cursor cursor) const {
    const bool creates = cursor.sees("CREATE");
    int depth = 0;
    for (cursor.take(); cursor.peek().end < in_.peek().end; cursor.take()) {
      const Token& next = cursor.peek();
      if (next.kind == Token::Kind::Symbol)
        depth += (next.text == "(" ? 1 : 0) - (next.text == ")" ? 1 : 0);
      // A new table's query has DuckDB's strings, as it had for the parser.
      if (creates && depth == 0 && next.kind == Token::Kind::Word && same_name(next.text, "AS"))
        cursor.use_duckdb_strings(true);
      if (has_heading(cursor)) throw cursor.error("the statement before this section has no ';'");
    }
  }

  Cursor in_;
  Script script_;
  std::string section_ = "upgrade";
  std::set<std::string> seen_;
  std::set<std::string> closed_;
  std::optional<size_t> doubtful_;
  size_t last_statement_ = 0;
};

}  // namespace

Script parse_script(std::string_view text, const std::string& origin) {
  return ScriptParser(text, origin).parse();
}

}  // namespace reble::ddl
