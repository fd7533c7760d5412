#include <format>

#include "cli/render.h"
#include "engine/duckdb/sql_text.h"

namespace reble {

std::string render_server(const Json& ready, const Style& style) {
  const std::string uri = ready.at("uri");
  const std::string warehouse = shown(ready.at("warehouse"));
  const std::string token = optional_member<std::string>(ready, "token").value_or("TOKEN");
  std::string text = std::format("The review page is at {}\n", style.bold(ready.at("page")));
  if (ready.contains("opened"))
    return text +
           style.dim(
               std::format("{}Ctrl-C stops the server.",
                           ready.at("opened") == true ? "It is opening in your browser. " : "")) +
           "\n";

  text += std::format(
      "\nTo query {} from another engine, paste one of these. Any branch, main or a promote's id "
      "can be the warehouse.{}\n",
      style.bold(warehouse), ready.at("token").is_null() ? " TOKEN stands for your token." : "");
  text += std::format(
      "\n{}\n  from pyiceberg.catalog import load_catalog\n  catalog = load_catalog(\"branch\", "
      "type=\"rest\", uri={}, warehouse={}, token={})\n",
      style.bold("PyIceberg"), dump_json(uri), dump_json(warehouse), dump_json(token));
  text +=
      std::format("\n{}\n", style.bold("Spark, as options of spark-sql, spark-submit or pyspark"));
  const std::vector<std::pair<std::string, std::string>> options{
      {"", "org.apache.iceberg.spark.SparkCatalog"},
      {".type", "rest"},
      {".uri", uri},
      {".warehouse", warehouse},
      {".token", token},
      {".cache-enabled", "false"}};
  for (const auto& [key, value] : options)
    text += std::format("  --conf spark.sql.catalog.branch{}={} \\\n", key, shell_word(value));
  text += "  --conf spark.sql.defaultCatalog=branch\n";
  text += std::format(
      "\n{}\n  ATTACH {} AS branch (TYPE iceberg, ENDPOINT {}, TOKEN {}, ACCESS_DELEGATION_MODE "
      "'none', READ_ONLY);\n",
      style.bold("DuckDB"), sql::text(warehouse), sql::text(uri), sql::text(token));
  text += std::format(
      "\n{}\n  CREATE CATALOG branch USING iceberg WITH (\"iceberg.catalog.type\" = 'rest',\n"
      "    \"iceberg.rest-catalog.uri\" = {}, \"iceberg.rest-catalog.warehouse\" = {},\n"
      "    \"iceberg.rest-catalog.security\" = 'OAUTH2', "
      "\"iceberg.rest-catalog.oauth2.token\" = {});\n",
      style.bold("Trino, with your store's fs.* and s3.* properties added"), sql::text(uri),
      sql::text(warehouse), sql::text(token));
  if (!ready.at("storage").empty())
    text +=
        "\nEach engine reads the object store with its own credentials. This server gives out "
        "none.\n";
  return text + "\n" + style.dim("Ctrl-C stops the server.") + "\n";
}

}  // namespace reble
