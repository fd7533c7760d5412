#include "commands/past_loads.h"

#include <format>

#include "branching/lifecycle.h"
#include "branching/revert.h"
#include "publish/provenance.h"

namespace reble::handlers {
namespace {

// A shorter text could be the start of an id by chance.
constexpr size_t kShortestIdInAsOf = 6;

// The promotes whose builds from the load's rows are still on main, each with one such table.
std::map<std::string, TableName> builds_from(const Workspace& workspace, const LoggedLoad& load) {
  std::map<std::string, TableName> promotes;
  for (const TablePtr& table : load_all_tables(workspace)) {
    TableState state = TableState::at_ref(table, workspace.settings.default_base);
    for (auto built = provenance_of(state); built; built = provenance_of(state)) {
      const InputVersion* read = built->read_of(load.table, load.uuid);
      if (read == nullptr || read->rows != load.snapshot_id) break;
      promotes.try_emplace(built->promote, table->name);
      state.snapshot_id = state.snapshot()->parent_id;
    }
  }
  return promotes;
}

// The refreshes to revert before the load, newest first. Throws Error if that is not enough.
Strings refreshes_in_the_way(const Workspace& workspace, const State& state, const LoggedLoad& load,
                             const RevertOptions& options) {
  std::set<std::string> ids;
  for (const auto& [id, table] : builds_from(workspace, load)) {
    const auto built = [&](std::string_view kind) {
      return std::format("the later {} {} built {} from its rows", kind, id, table.text());
    };
    if (!std::ranges::contains(state.log(), id, &LoggedPromote::id))
      throw cannot_revert(load, built("promote") + ", and is not in this project's log");
    if (!is_refresh(workspace, id))
      throw cannot_revert(load, built("promote"), "revert that one first: reble revert " + id);
    if (!options.with_refreshes)
      throw cannot_revert(
          load, built("refresh"),
          std::format("reble revert {} --with-refreshes takes that back too", load.id));
    ids.insert(id);
    ids.insert_range(plan_revert(workspace, {id, false, true, options.discards}).refreshes);
  }
  Strings ordered;
  for (const LoggedPromote& promote : state.log() | std::views::reverse) {
    if (ids.contains(promote.id)) ordered.push_back(promote.id);
  }
  return ordered;
}

void commit_reverted_load(const Workspace& workspace, const LoggedLoad& load) {
  commit_with_retry(workspace.warehouse, [&](Transaction& transaction) {
    const State state = workspace.load_state();
    refreshes_in_the_way(workspace, state, load, {});
    take_back_load(transaction, workspace.warehouse.catalog.load_table(load.table), load,
                   workspace.actor.author);
    state.assert_unchanged(transaction);
  });
}

}  // namespace

std::vector<LoggedLoad> all_loads(const Workspace& workspace) {
  return loads_in(load_all_tables(workspace));
}

Json describe_load(const Workspace& workspace, const LoggedLoad& load) {
  const bool is_reverted = load.reverted_ms != 0;
  return {{"id", load.id},
          {"at", iso_time(load.at_ms)},
          {"table", short_name(workspace, load.table)},
          {"mode", load.mode},
          {"author", load.author},
          {"rows", load.rows},
          {"files", load.files},
          {"snapshot", load.snapshot_id},
          {"status", is_reverted ? "reverted" : "loaded"},
          {"reverted_at", is_reverted ? Json(iso_time(load.reverted_ms)) : Json()},
          {"reverted_by", is_reverted ? Json(load.reverted_by) : Json()}};
}

std::optional<LoggedLoad> find_load(const Workspace& workspace, const State& state,
                                    const std::string& id) {
  const auto is_meant = [&](const auto& logged) { return logged.id.starts_with(lower(id)); };
  if (id.empty() || std::ranges::contains(state.log(), lower(id), &LoggedPromote::id))
    return std::nullopt;
  std::vector<LoggedLoad> loads = all_loads(workspace);
  std::erase_if(loads, std::not_fn(is_meant));
  if (loads.empty()) return std::nullopt;
  if (loads.size() > 1 || std::ranges::any_of(state.log(), is_meant))
    throw Error(Exit::Usage, "more than one id starts with " + id, "reble log lists them");
  return loads.front();
}

void revert_load(Context& context, const Arguments& arguments, const LoggedLoad& load,
                 Reply& reply) {
  const Workspace workspace = context.workspace_for(arguments);
  const RevertOptions options{.with_refreshes = arguments.flag("with_refreshes"),
                              .discards = arguments.list("discard")};
  const bool is_plan = arguments.flag("dry_run");
  Json data = {{"promote", nullptr},        {"load", load.id},
               {"changeset", nullptr},      {"dry_run", is_plan},
               {"results", Json::object()}, {"rolled_back", Json::array()},
               {"refreshes", Json::array()}};
  if (load.reverted_ms != 0) {
    workspace.report.warn(std::format("the load {} is reverted already", load.id));
    reply.data = data;
    return;
  }
  const SnapshotId before =
      check_revertable(workspace.warehouse.catalog.load_table(load.table), load);
  const Strings refreshes = refreshes_in_the_way(workspace, workspace.load_state(), load, options);
  const auto& confirm = context.caller().confirm;
  if (!is_plan && confirm && !arguments.flag("yes") &&
      !confirm(
          std::format("Revert the load {} of {} into {}{}?", load.id, counted(load.rows, "row"),
                      load.table.text(),
                      refreshes.empty() ? "" : ", and the later refreshes " + join(refreshes))))
    throw Error("nothing was reverted", "--yes reverts without asking");
  const auto note_restored = [&](const TableName& table, SnapshotId head) {
    data["results"][table.text()] = {{"status", "restored"}, {"snapshot", or_null(head)}};
  };
  for (const std::string& id : refreshes) {
    const RevertOptions one{id, false, true, options.discards};
    const Reversion done = is_plan ? plan_revert(workspace, one) : reble::revert(workspace, one);
    if (!done.shortfalls.empty()) throw cannot_revert(load, join(done.shortfalls, "; "));
    for (const auto& [table, head] : done.restored) note_restored(table, head);
  }
  if (!is_plan) commit_reverted_load(workspace, load);
  note_restored(load.table, before);
  data["refreshes"] = refreshes;
  reply.data = data;
}

Moment find_moment(const Workspace& workspace, const State& state, const std::string& text) {
  const std::string id = lower(trim(text));
  if (id.size() >= kShortestIdInAsOf &&
      id.find_first_not_of("0123456789abcdef") == std::string::npos) {
    if (const auto load = find_load(workspace, state, id))
      return {.at_ms = load->at_ms,
              .written = {{load->uuid, {load->snapshot_id, load->schema_id}}}};
    const auto is_meant = [&](const LoggedPromote& promote) { return promote.id.starts_with(id); };
    if (std::ranges::count_if(state.log(), is_meant) == 1)
      return moment_after(workspace.warehouse.storage,
                          *std::ranges::find_if(state.log(), is_meant));
  }
  const int64_t now_ms = workspace.warehouse.clock();
  const auto at_ms = parse_moment(text, now_ms);
  if (!at_ms)
    throw Error(Exit::Usage,
                std::format("--as-of: '{}' is neither a time nor an id that reble log lists", text),
                "write the year first, as in '2026-03-05 07:00' (UTC), '2026-03-05 08:00+01:00' or "
                "'2 hours ago'");
  if (*at_ms > now_ms)
    throw Error(Exit::Usage, std::format("--as-of: {} is yet to come", iso_time(*at_ms)),
                "a time is in UTC unless it has an offset, such as +01:00");
  return {.at_ms = *at_ms};
}

}  // namespace reble::handlers
