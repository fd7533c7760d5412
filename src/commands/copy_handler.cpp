#include <format>

#include "commands/handlers.h"
#include "commands/lake.h"
#include "commands/ops_project.h"
#include "maintenance/copy/copy.h"
#include "maintenance/copy/verify.h"
#include "project/sql_files/model_reader.h"

namespace reble::handlers {
namespace {

// Under the keys of iceberg-ops.yaml.
Properties catalog_flags(const Arguments& arguments, const std::string& prefix) {
  Properties flags;
  for (const std::string key : {"catalog", "catalog_name", "db_path", "warehouse"}) {
    if (std::string value = arguments.text(prefix + "_" + key); !value.empty())
      flags[key] = std::move(value);
  }
  return flags;
}

// Each end is the caller's own catalog, unless flags name another.
class CopyCatalogs {
 public:
  CopyCatalogs(Context& context, const Arguments& arguments) : context_(context) {
    const Properties source = catalog_flags(arguments, "src");
    Properties destination = catalog_flags(arguments, "dst");
    const auto names_other = [&](const char* key) {
      return destination.contains(key) && property(source, key) != destination.at(key);
    };
    if (!names_other("catalog") && !names_other("catalog_name"))
      destination.insert(source.begin(), source.end());
    if (!destination.empty()) destination_ = open(config_for(destination), false);
    is_one_ = source == destination && context.caller().hosted_source.is_null();
    if (is_one_) return;
    Config config = source.empty() ? context.config() : config_for(source);
    config.hosted_address = context.caller().hosted_source;
    source_ = open(config, true);
  }

  const Warehouse& destination() {
    return destination_ ? destination_->warehouse : context_.warehouse();
  }
  const Warehouse& source() { return is_one_ ? destination() : source_->warehouse; }
  [[nodiscard]] bool writes_to_own() const { return !destination_; }

 private:
  Config config_for(Properties flags) {
    flags["namespace"] = "default";
    return load_ops_config(flags, context_.caller().folder, context_.caller().environment, true,
                           context_.report());
  }

  std::unique_ptr<Lake> open(const Config& config, bool is_second) {
    auto lake = std::make_unique<Lake>(
        config, context_.caller().environment, [this] { return context_.start_python(); },
        is_second);
    lake->catalog->warn_through(context_.report());
    return lake;
  }

  Context& context_;
  std::unique_ptr<Lake> source_;
  std::unique_ptr<Lake> destination_;
  bool is_one_ = true;
};

std::pair<std::string, std::string> pair_of(const std::string& text, std::string_view flag,
                                            std::string_view form) {
  const size_t colon = text.find(':');
  std::pair<std::string, std::string> parts(
      trim(text.substr(0, colon)), colon == std::string::npos ? "" : trim(text.substr(colon + 1)));
  if (parts.first.empty() || parts.second.empty())
    throw Error(Exit::Usage, std::format("{} cannot be '{}'", flag, text),
                std::format("write it as {}", form));
  return parts;
}

CopyRequest copy_request(Context& context, const Arguments& arguments) {
  CopyRequest request{.row_filter = arguments.text("row_filter"),
                      .source_snapshot = arguments.count("source_snapshot"),
                      .mode = static_cast<CopyMode>(
                          std::ranges::find(kCopyModes, arguments.text("write_mode", "append")) -
                          kCopyModes.begin()),
                      .upsert_keys = arguments.list("upsert_keys"),
                      .on_missing_in_source = arguments.text("on_missing_in_source", "error"),
                      .adds_columns = arguments.text("on_missing_in_dest") == "auto_add",
                      .verifies = arguments.text("verify") == "exact",
                      .repeats = arguments.flag("force")};
  request.batch_rows =
      std::min(arguments.count("batch_rows").value_or(request.batch_rows), INT64_MAX / 2);
  if (request.batch_rows < 1 || arguments.count("sample_size") == 0)
    throw Error(Exit::Usage, "--batch-rows and --sample-size must be at least 1");
  for (const std::string& text : arguments.list("column_mapping")) {
    const auto mapping = pair_of(text, "--column-mapping", "SRC:DST");
    if (!request.column_mapping.insert(mapping).second)
      throw Error(Exit::Usage, std::format("the column {} is mapped twice", mapping.first));
  }
  for (const std::string& text : arguments.list("column_type")) {
    const auto [name, type] = pair_of(text, "--column-type", "NAME:TYPE");
    request.column_types[name] = parse_primitive(lower(type));
  }
  if (const std::string path = arguments.text("checkpoint"); !path.empty())
    request.checkpoint = context.input_path(path);
  return request;
}

void name_tables(Context& context, const Arguments& arguments, CopyCatalogs& catalogs,
                 CopyRequest& request) {
  // A flag gives a table's name as it is, and the argument may have the namespace in front.
  const auto resolve = [&](const std::string& argument, const std::string& prefix,
                           const TableName& fallback, Catalog& catalog) {
    const std::string given = arguments.text(argument);
    const Strings parts = given.empty() ? Strings{arguments.text(prefix + "_table", fallback.name)}
                                        : split(given, '.');
    const std::string space = arguments.text(prefix + "_namespace", fallback.space);
    if (std::ranges::contains(parts, "") || (space.empty() && parts.size() == 1))
      throw Error(Exit::Usage, std::format("the {} needs a table and a namespace", argument),
                  std::format("name it, or pass --{0}-table and --{0}-namespace", prefix));
    return TableNames("", space, catalog).resolve(parts);
  };
  const std::string& space = context.config().branching.space;
  request.source = resolve("source", "src", {space, ""}, catalogs.source().catalog);
  request.destination = resolve(
      "destination", "dst",
      {arguments.text("destination").empty() || space.empty() ? request.source.space : space,
       request.source.name},
      catalogs.destination().catalog);
  if (lower(request.destination.name).starts_with("_reble"))
    throw Error(Exit::Usage,
                std::format("'{}' cannot be a table's name", request.destination.name));
  if (!catalogs.writes_to_own() || context.caller().read_config || arguments.flag("verify_only"))
    return;
  const Project& project = context.workspace().project();
  if (const Model* model = project.find(
          project.names().resolve({request.destination.space, request.destination.name})))
    throw Error(
        Exit::Usage,
        std::format("{} is the table of the model {}", model->table.text(), model->query.origin),
        "choose another destination");
}

}  // namespace

void copy(Context& context, const Arguments& arguments, Reply& reply) {
  const Stopwatch stopwatch;
  CopyRequest request = copy_request(context, arguments);
  CopyCatalogs catalogs(context, arguments);
  name_tables(context, arguments, catalogs, request);
  const CopyEnds ends{catalogs.source(), catalogs.destination(), context.engine(),
                      context.report()};
  const bool only_verifies = arguments.flag("verify_only");
  Json result = {{"source", request.source.text()}, {"destination", request.destination.text()}};
  try {
    if (!only_verifies) copy_table(ends, request, arguments.flag("dry_run"), result);
  } catch (const Error&) {
    if (result.contains("verification")) reply.data = result;
    throw;
  }
  reply.data = result;
  const std::string method = arguments.text("verify", only_verifies ? "exact" : "");
  if (only_verifies || (!method.empty() && !result.contains("verification") && !request.verifies &&
                        !arguments.flag("dry_run"))) {
    // The source may have moved on since it was read.
    const SnapshotId read = optional_member<int64_t>(result, "source_snapshot");
    if (read && source_state(ends, request).snapshot_id != read) request.source_snapshot = read;
    const Json& verification = reply.data["verification"] =
        verify_copy(ends, request, method, arguments.count("sample_size").value_or(100));
    if (verification.at("matches") == false)
      reply.errors.emplace_back(Exit::Blocked,
                                std::format("the destination does not match the source by {}: {}",
                                            method, verification.at("details").get<std::string>()),
                                only_verifies
                                    ? ""
                                    : "the copy is published; this method also counts the rows "
                                      "that the destination had, unlike --verify exact");
  }
  reply.data["duration_ms"] = stopwatch.elapsed_ms();
}

}  // namespace reble::handlers
