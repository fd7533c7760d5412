#include <format>

#include "commands/doctor.h"

namespace reble {
namespace {

constexpr size_t kShortestSecret = 4;

// What a check needs, in the terms of each catalog. docs/reference/rights.md has them by command.
struct CatalogRight {
  std::string_view check;
  std::string_view polaris;
  std::string_view glue;
  std::string_view sql;
};

constexpr std::array<CatalogRight, 8> kCatalogRights{{
    {"list tables", "NAMESPACE_LIST and TABLE_LIST", "glue:GetDatabases and glue:GetTables",
     "SELECT"},
    {"load tables", "TABLE_READ_DATA", "glue:GetTable", "SELECT"},
    {"create tables", "TABLE_CREATE, and NAMESPACE_CREATE for a new namespace",
     "glue:GetDatabase and glue:CreateTable, and glue:CreateDatabase for a new namespace",
     "INSERT and UPDATE"},
    {"commit", "TABLE_WRITE_DATA", "glue:UpdateTable", "UPDATE"},
    {"refs", "TABLE_WRITE_DATA", "glue:UpdateTable", "UPDATE"},
    {"transactions", "TABLE_WRITE_DATA and TABLE_CREATE", "glue:UpdateTable", "UPDATE"},
    {"rename tables", "TABLE_DROP, TABLE_LIST and TABLE_CREATE",
     "glue:CreateTable, glue:UpdateTable and glue:DeleteTable", "UPDATE"},
    {"drop tables", "TABLE_DROP", "glue:UpdateTable and glue:DeleteTable", "DELETE"},
}};

std::string missing_right(const std::string& check, const std::string& type,
                          std::string_view message) {
  // A catalog's step may write or read a file, and be refused by the store.
  if (message.contains("cannot write ") || message.contains("cannot read ") ||
      check.ends_with(" files")) {
    if (!message.contains("HTTP ") || message.contains("AuthenticationFailed")) return {};
    if (check == "list files") return "allow listing the warehouse's files (on S3, s3:ListBucket)";
    return message.contains("cannot read ")
               ? "allow reading the warehouse's files (on S3, s3:GetObject)"
               : "allow writing the warehouse's files (on S3, s3:PutObject)";
  }
  const auto* right = std::ranges::find(kCatalogRights, check, &CatalogRight::check);
  if (right == kCatalogRights.end()) return {};
  if (type == "rest") return std::format("on Polaris, grant {}", right->polaris);
  if (type == "glue") return std::format("allow {}", right->glue);
  return type == "sql" ? std::format("grant {} on the catalog's tables", right->sql) : "";
}

// Our own clients keep secrets out of their errors, but PyIceberg's drivers may quote them.
std::string without_catalog_secrets(std::string text, const Properties& catalog) {
  for (const auto& [key, value] : catalog) {
    std::string secret;
    if (key.contains("secret") || key.ends_with("token") || key.ends_with("password") ||
        key.ends_with("account-key")) {
      secret = value;
    } else if (key == "credential") {
      secret = value.substr(value.find(':') + 1);
    } else if (key == "uri" && value.contains('@')) {
      const std::string login = value.substr(0, value.rfind('@'));
      const size_t colon = login.find(':', login.find(':') + 1);
      if (colon != std::string::npos) secret = login.substr(colon + 1);
    }
    if (secret.size() >= kShortestSecret) text = replace_all(text, secret, "***");
  }
  return text;
}

}  // namespace

bool is_lack_of_rights(const Error& error) {
  const std::string message = lower(error.what());
  return error.type() == kForbidden || message.contains("http 403") ||
         message.contains("accessdenied") || message.contains("permission denied");
}

bool Checkup::run(const std::string& name, Need need, const std::function<std::string()>& trial) {
  throw_if_interrupted();
  try {
    pass(name, trial());
    return true;
  } catch (const Error& error) {
    refuse(name, need, error);
  } catch (const std::exception& error) {
    refuse(name, need, Error(error.what()));
  }
  return false;
}

void Checkup::refuse(const std::string& name, Need need, const Error& error) {
  if (error.code() == Exit::Interrupted) throw Error(error);
  Strings hints{is_lack_of_rights(error)
                    ? missing_right(name, catalog_type(config_.catalog), error.what())
                    : "",
                error.hint()};
  std::erase(hints, "");
  if (hints.empty() && need == Need::Always)
    hints.emplace_back(
        "check warehouse.catalog in reble.yml, and this user's rights to the places that it names");
  add(name, need == Need::Always ? "failed" : "warning", error.what(), join(hints, "; "));
  if (need == Need::Always) failed_.push_back(name);
}

void Checkup::skip(const Strings& names, const std::string& why) {
  for (const std::string& name : names) add(name, "skipped", why, "");
}

void Checkup::add(const std::string& name, const char* status, const std::string& message,
                  const std::string& hint) {
  Json check = {{"name", name},
                {"status", status},
                {"message", without_catalog_secrets(message, config_.catalog)}};
  if (!hint.empty()) check["hint"] = without_catalog_secrets(hint, config_.catalog);
  checks_.push_back(std::move(check));
}

}  // namespace reble
