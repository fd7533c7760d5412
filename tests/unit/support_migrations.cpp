#include "support_migrations.h"

#include <format>

#include "engine/data_writer.h"
#include "migrations/columns.h"

namespace reble::test {

MigrationProject::MigrationProject() { make_folder(revisions_); }

Migrator MigrationProject::migrator(const Warehouse& through) {
  return {.warehouse = through,
          .engine = engine,
          .report = report,
          .catalog_name = "test",
          .space = "default",
          .root = revisions_,
          .settings = {.folder = revisions_},
          .lease = lease,
          .user = "ada"};
}

void MigrationProject::write(const std::string& file, const std::string& text) {
  write_file(revisions_ / file, text);
}

std::string MigrationProject::add(const std::string& sql) {
  std::string version = std::format("{:04}", ++added_);
  write(version + "_r.sql", sql);
  return version;
}

Strings MigrationProject::run(const MigrationRequest& request) {
  ++now_ms;
  std::vector<StepResult> done;
  carry_out(migrator({*used_catalog, storage, clock}), request, done);
  Strings versions;
  for (const StepResult& step : done) versions.push_back(step.version);
  return versions;
}

Strings MigrationProject::rollback(int64_t steps, Allowed allowed) {
  return run({.verb = Verb::Rollback, .steps = steps, .allowed = std::move(allowed)});
}

void MigrationProject::apply(const std::string& sql) {
  const std::string version = add(sql);
  try {
    migrate();
  } catch (const Error&) {
    fs::remove(revisions_ / (version + "_r.sql"));
    --added_;
    throw;
  }
}

std::string MigrationProject::refusal(const std::string& sql) {
  const auto before = everything();
  try {
    apply(sql);
  } catch (const Error& error) {
    EXPECT_EQ(everything(), before) << sql;
    return std::format("{}; {}", error.what(), error.hint());
  }
  return {};
}

void MigrationProject::survey(const std::function<void(const Standing&)>& look) {
  const Warehouse through = direct();
  const Migrator looking = migrator(through);
  History table(through, engine, looking.settings.meta_space);
  look(Standing(looking, read_revisions(looking), Records::load(looking, table)));
}

Strings MigrationProject::statuses() {
  Strings found;
  survey([&](const Standing& standing) {
    for (const auto& [version, row] : standing.records().rows)
      found.push_back(version + " " + row.status);
  });
  return found;
}

Strings MigrationProject::description(std::string_view name) {
  const TableState now = state(name);
  Strings lines = rows(now);
  for (const auto& [key, value] : shape_of(now.table->metadata))
    lines.push_back(key + ": " + value);
  lines.push_back(dump_json(to_json(now.table->metadata.current_schema()).at("fields")));
  return lines;
}

std::map<std::string, Strings> MigrationProject::everything() {
  std::map<std::string, Strings> tables;
  for (const TableName& name : real_catalog.list_tables()) {
    if (name.space == "default") tables[name.name] = description(name.name);
  }
  return tables;
}

std::string MigrationProject::column_types(std::string_view name) {
  Strings parts;
  const TablePtr found = table(name);
  for (const Field& field : found->metadata.current_schema().fields)
    parts.push_back(field.name + " " + field.type.text() + (field.required ? " not null" : ""));
  return join(parts);
}

Strings MigrationProject::data_files(std::string_view name) {
  Strings paths;
  for (const ScanTask& task : plan_scan(storage, state(name)).tasks)
    paths.push_back(task.file.path);
  std::ranges::sort(paths);
  return paths;
}

void MigrationProject::delete_by_equality(std::string_view name, const std::string& query) {
  const TablePtr now = table(name);
  const Schema& schema = now->metadata.current_schema();
  const Schema key{.fields = {schema.fields[0]}};
  DuckDbSession session(engine, storage);
  auto files = write_data_files(session, session.stage({.sql = query}), {now->metadata, key});
  files.at(0).content = Content::EqualityDeletes;
  files[0].equality_ids = {key.fields[0].id};
  commit_with_retry(direct(), [&](Transaction& transaction) {
    const Snapshot head = transaction.add_snapshot(
        *now, {.parent_id = now->metadata.head(kMain), .files = files, .schema_id = schema.id});
    transaction.move_branch(*now, kMain, head.id);
  });
}

}  // namespace reble::test
