#include "cli/render.h"

#include <format>

#include "reports/findings.h"

namespace reble {
namespace {

constexpr size_t kSamplesShown = 5;

class Renderer {
 public:
  Renderer(const Reply& reply, const Json& arguments, const Style& style)
      : data_(reply.data), reply_(reply), arguments_(arguments), style_(style) {}

  std::string render() {
    using Method = void (Renderer::*)();
    static const std::map<std::string_view, Method> methods{
        {"init", &Renderer::init},
        {"doctor", &Renderer::doctor},
        {"run", &Renderer::run},
        {"diff", &Renderer::diff},
        {"status", &Renderer::status},
        {"promote", &Renderer::promote},
        {"check", &Renderer::check},
        {"test", &Renderer::test},
        {"log", &Renderer::log},
        {"revert", &Renderer::revert},
        {"estimate", &Renderer::estimate},
        {"explain", &Renderer::explain},
        {"lineage", &Renderer::lineage},
        {"query", &Renderer::query},
        {"load", &Renderer::load},
        {"branch create", &Renderer::branch_create},
        {"branch list", &Renderer::branch_list},
        {"branch discard", &Renderer::branch_discard},
        {"gc", &Renderer::gc},
        {"schema revision", &Renderer::schema},
        {"schema plan", &Renderer::schema},
        {"schema migrate", &Renderer::schema},
        {"schema rollback", &Renderer::schema},
        {"schema status", &Renderer::schema},
        {"schema history", &Renderer::schema},
        {"schema stamp", &Renderer::schema},
        {"schema check", &Renderer::schema},
        {"maintain health", &Renderer::upkeep},
        {"maintain expire", &Renderer::upkeep},
        {"maintain compact", &Renderer::upkeep},
        {"maintain orphans", &Renderer::upkeep},
        {"maintain policies", &Renderer::upkeep},
        {"copy", &Renderer::copy}};
    const auto own = methods.find(reply_.command);
    if (!data_.empty()) (this->*(own == methods.end() ? &Renderer::plain : own->second))();
    return text_;
  }

 private:
  template <typename... Values>
  void line(std::format_string<Values...> pattern, Values&&... values) {
    text_ += std::format(pattern, std::forward<Values>(values)...) + "\n";
  }

  [[nodiscard]] std::string field(const char* key) const { return shown(data_.at(key)); }
  [[nodiscard]] bool has_departures() const {
    return data_.contains("retired") || data_.contains("renamed");
  }
  [[nodiscard]] std::string branch() const { return shown(reply_.branch.at("data")); }

  void next(std::string command, bool same_branch = true) {
    if (!reply_.errors.empty() || !member(data_, "refusals").empty()) return;
    for (const std::string name : {"change_set", "branch"}) {
      if (same_branch && !arguments_.text(name).empty())
        command +=
            std::format(" --{} {}", replace_all(name, "_", "-"), shell_word(arguments_.text(name)));
    }
    line("{}", style_.dim("next: reble " + command));
  }

  // A row for each object, with a column for each of its keys that is named.
  void table(const Json& objects, const Strings& keys) {
    std::vector<std::vector<Cell>> rows;
    for (const Json& object : objects) {
      auto& row = rows.emplace_back();
      for (const std::string& key : keys) {
        const Json& value = member(object, key);
        if (value.is_array() && key == "scope") {
          row.push_back({counted(std::ssize(value), "model")});
        } else if (value.is_array()) {
          Strings items;
          for (const Json& item : value) items.push_back(shown(item));
          row.push_back({join(items, key == "table" ? "." : ", ")});
        } else {
          row.push_back(value.is_null() ? Cell{} : cell_of(value));
        }
      }
    }
    text_ += aligned_table(keys, rows, style_);
  }

  // For a command with no layout of its own: a table for each list of objects, else a line a field.
  void plain() {
    for (const auto& [name, value] : data_.items()) {
      if (!value.is_array()) {
        line("{}: {}", name, shown(value));
      } else if (value.empty()) {
        line("no {}", name);
      } else if (value.front().is_object()) {
        Strings keys;
        for (const auto& entry : value.front().items()) keys.push_back(entry.key());
        table(value, keys);
      } else {
        line("{}: {}", name, shown_list(value));
      }
    }
  }

  void schema() { text_ = render_schema(reply_, style_); }
  void upkeep() { text_ = render_upkeep(reply_, style_); }
  void copy() { text_ = render_copy(data_, style_); }

  void init() {
    const bool wrote = data_.contains("config");
    if (wrote) line("wrote {}", field("config"));
    for (const Json& assumption : member(data_, "assumptions")) line("  {}", shown(assumption));
    if (const Json& found = member(data_, "capabilities"); !found.is_null()) {
      line("  the catalog keeps branches and tags, and {}",
           found.at("transactions") == true
               ? "commits several tables in one transaction"
               : "has no multi-table commit, so promote is journalled");
      line("  {} can be written to", shown(found.at("location")));
    }
    if (data_.contains("dbt")) text_ += render_dbt_account(data_.at("dbt"), style_);
    if (!wrote) return;
    next(data_.at("detected").empty()
             ? "load TABLE FILE, then write a model in models/ and reble run"
             : "run");
  }

  void doctor() {
    for (const Json& outcome : data_.at("checks")) {
      const std::string status = outcome.at("status");
      std::string word = std::format("{:<7}", status);
      if (status == "passed") word = style_.green(word);
      if (status == "warning") word = style_.yellow(word);
      if (status == "failed") word = style_.red(word);
      line("{} {:<16} {}", word, shown(outcome.at("name")), shown(outcome.at("message")));
      if (outcome.contains("hint")) line("{:<24} hint: {}", "", shown(outcome.at("hint")));
    }
  }

  [[nodiscard]] const char* narrowing_flag() const {
    if (!arguments_.list("select").empty()) return "--select";
    return arguments_.list("exclude").empty() && arguments_.count("depth") ? "--depth"
                                                                           : "--exclude";
  }

  void run() {
    text_ += render_migrations(data_, "rehearsed", style_);
    text_ += render_departures(data_, data_.contains("published"), style_);
    if (data_.contains("status")) {
      line("{}", field("status"));
      text_ += render_checks(data_, false, true, style_);
      if (data_.contains("migrations")) next("diff");
      return;
    }
    if (data_.contains("dry_run")) {
      for (const auto& [name, value] : data_.at("preflight").items())
        line("{}: {}", name, value.is_array() ? shown_list(value[1]) : shown(value));
      for (const Json& plan : data_.at("plans"))
        line("  {}: {}{}", shown(plan.at("model")),
             plan.at("way").is_null() ? "" : shown(plan.at("way")) + " - ",
             shown(plan.at("reason")));
      if (reply_.errors.empty()) line("dry run: nothing was written");
      return;
    }
    if (const Json& stale = data_.at("scope").at("stale_by_depth"); !stale.empty())
      line("left stale by {}: {}", narrowing_flag(), shown_list(stale));
    text_ += render_checks(data_, false, reply_.errors.empty(), style_);
    const Json& held_back = member(data_, "held_back");
    const auto built = std::ranges::count_if(data_.at("results"), [&](const Json& result) {
      return result.at("status") == "ran" && std::ranges::none_of(held_back, [&](const Json& held) {
               return held.at("model") == result.at("model");
             });
    });
    if (data_.contains("published")) {
      line("published {} to {}{}", counted(built, "model"), branch(),
           held_back.empty() ? "" : std::format(", and held back {}", held_back.size()));
    } else if (reply_.errors.empty() && (built > 0 || has_departures())) {
      line("built {} on the branch {}", counted(built, "model"), branch());
      next("diff");
    }
  }

  void diff() {
    if (data_.contains("report")) {
      text_ = data_.at("report");
      return;
    }
    if (data_.contains("output")) {
      line("wrote {}", field("output"));
      return;
    }
    if (data_.contains("migrations")) line("{}", render_migrations(data_, "rehearsed", style_));
    text_ += render_departures(data_, false, style_);
    const size_t rows = arguments_.flag("full")
                            ? SIZE_MAX
                            : static_cast<size_t>(arguments_.count("rows").value_or(kSamplesShown));
    for (const Json& entry : data_.at("tables"))
      line("{}", render_table_diff(entry, rows, arguments_.flag("schema_only"), style_));
    for (const Json& entry : data_.at("tables")) {
      if (entry.contains("export")) line("wrote {}", shown(entry.at("export")));
    }
    for (const std::string& exposure : exposures_in(data_))
      line("reaches the exposure {}", printable(exposure));
    if (data_.contains("diff_dir")) line("{}", style_.dim("saved in " + field("diff_dir")));
    next("promote");
  }

  void status() {
    const Json& state = data_.at("data");
    if (const Json& leftovers = data_.at("tables_without_model"); !leftovers.empty())
      line("tables whose model is gone: {}", shown_list(leftovers));
    text_ += render_departures(data_, false, style_);
    if (state.at("branch").is_null()) {
      line("the change-set {} has no branch", shown(reply_.branch.at("changeset")));
      line("new or edited: {}", shown_list(data_.at("edited")));
      const Json& pending = data_.at("pending_revisions");
      if (!pending.empty()) line("pending revisions: {}", shown_list(pending));
      text_ += render_health(data_.at("health"), style_);
      if (!data_.at("edited").empty() || !pending.empty() || has_departures()) next("run");
      return;
    }
    line("branch:  {} (expires in {:.0f} days)", branch(),
         state.at("expires_in_days").get<double>());
    line("scope:   {}", shown_list(state.at("scope")));
    line("edited:  {}", shown_list(state.at("edited_since_branch_point")));
    line("not run: {}", shown_list(state.at("un_run_changes")));
    if (!state.at("stale_by_depth").empty())
      line("stale:   {}", shown_list(state.at("stale_by_depth")));
    if (state.contains("drifted")) {
      table(state.at("drifted"), {"table", "kind", "expected", "current_main"});
    } else {
      line("drift:   none");
    }
    text_ += render_migrations(state, "rehearsed", style_);
    next(state.at("un_run_changes").empty() ? "diff" : "run");
  }

  void check() {
    text_ =
        render_checks(data_, true, false, style_) + render_ages(member(data_, "freshness"), style_);
  }

  void test() { text_ = render_tests(data_, style_); }
  void log() { text_ = render_log(data_, arguments_.flag("sql"), style_); }
  void revert() { text_ = render_revert(data_, style_); }

  void promote() {
    text_ += render_checks(data_, false, false, style_);
    for (const Json& expectation : member(data_, "expectations_met"))
      line("expectation {}: {}", shown(expectation), style_.green("holds"));
    if (data_.contains("dry_run")) {
      Strings written;
      Strings drifted;
      for (const Json& entry : data_.at("preflight")) {
        if (entry.at("kind") == "base") written.push_back(shown(entry.at("table")));
        if (entry.at("drifted") == true) drifted.push_back(shown(entry.at("table")));
      }
      line("tables: {}", shown_list(written));
      line("drift:  {}", shown_list(drifted));
      text_ += render_migrations(data_, "would be applied", style_);
      text_ += render_departures(data_, false, style_);
      line("would: {}, {}", field("would"), field("atomicity"));
      return;
    }
    for (const auto& [name, entry] : data_.at("promote_diff").items()) {
      if (!entry.contains("error"))
        line("{}", render_table_diff(entry, kSamplesShown, false, style_));
    }
    if (!reply_.errors.empty()) return;
    text_ += render_migrations(data_, "applied", style_);
    text_ += render_departures({{"renamed", member(data_, "renamed")}}, true, style_);
    for (const auto& [name, result] : data_.at("results").items()) {
      line("{}: {}{}", printable(name), style_.green(shown(result.at("status"))),
           result.contains("reason") ? " - " + shown(result.at("reason")) : "");
    }
    if (data_.contains("aborted")) {
      line("{}", data_.at("aborted") == true
                     ? std::format("the promote is aborted; the branch {} is still open", branch())
                     : "nothing to abort");
      return;
    }
    line("{}", data_.at("results").empty() && !data_.contains("migrations")
                   ? "nothing to promote"
                   : std::format("the branch {} is closed; {}", branch(), field("atomicity")));
    if (!data_.at("promote").is_null())
      line("{}", style_.dim("to undo it: reble revert " + field("promote")));
  }

  void estimate() {
    if (data_.contains("status")) {
      line("{}", field("status"));
      return;
    }
    table(data_.at("tables"), {"table", "role", "records", "bytes", "note"});
    line("{}, reading at most {} and {}", counted(data_.at("models"), "model"),
         counted(data_.at("est_input_rows"), "input row"),
         counted(data_.at("est_bytes_read"), "byte"));
  }

  void explain() { text_ = render_explanation(data_, style_); }

  void lineage() { text_ = render_lineage(data_, lower(arguments_.text("format")), style_); }

  void query() {
    if (!reply_.errors.empty()) return;
    if (data_.contains("comparison")) {
      text_ = render_comparison(data_, style_);
    } else if (data_.contains("output")) {
      line("wrote {} to {}", counted(data_.at("rows_written"), "row"), field("output"));
    } else {
      text_ = render_rows(data_, lower(arguments_.text("format")), style_);
    }
  }

  void load() {
    line("{}: loaded {}{}", field("table"), counted(data_.at("rows_written"), "row"),
         member(data_, "rows_replaced") > 0 ? ", in place of " + field("rows_replaced") : "");
    Strings columns;
    for (const Json& column : member(data_, "created"))
      columns.push_back(shown(column.at("name")) + " " + shown(column.at("type")));
    if (!columns.empty()) line("created it with: {}", join(columns));
  }

  void branch_create() {
    line("created the branch {} from {}", field("branch"), field("base_ref"));
    next("run --branch " + shell_word(data_.at("branch")), false);
  }

  void branch_list() {
    if (data_.at("branches").empty()) {
      line("no branches");
    } else {
      table(data_.at("branches"),
            {"changeset", "data_branch", "base_ref", "author", "age_days", "scope"});
    }
  }

  void branch_discard() { line("dropped {}", counted(data_.at("dropped_refs"), "ref")); }

  void gc() {
    const bool dry = data_.at("dry_run");
    line("branches {}: {}", dry ? "to discard" : "discarded",
         shown_list(data_.at("expired_branches")));
    if (!data_.at("dropped_tables").empty())
      line("empty tables {}: {}", dry ? "to drop" : "dropped",
           shown_list(data_.at("dropped_tables")));
    if (!data_.at("trimmed_tables").empty())
      line("history {}: {} of {}", dry ? "to trim" : "trimmed",
           counted(data_.at("expired_snapshots").get<int64_t>(), "snapshot"),
           shown_list(data_.at("trimmed_tables")));
    for (const Json& ref : data_.at("removed_refs"))
      line("ref {}: {}", dry ? "to remove" : "removed", shown(ref));
    for (const char* kind : {"orphan_tags", "orphan_branches"}) {
      for (const Json& ref : data_.at(kind)) line("not ours, so left: {}", shown(ref));
    }
  }

  const Json& data_;
  const Reply& reply_;
  Arguments arguments_;
  const Style& style_;
  std::string text_;
};

}  // namespace

std::string render(const Reply& reply, const Json& arguments, const Style& style) {
  return Renderer(reply, arguments, style).render();
}

}  // namespace reble
