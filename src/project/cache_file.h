#pragma once

#include "base/files.h"
#include "base/json.h"
#include "query/query_facts.h"

// Files that only ever save work: a missing or damaged one changes no answer.
namespace reble {

// Empty unless this version of the program wrote it whole.
std::string read_cache(const fs::path& file);
// A read-only project does the work each time.
void write_cache(const fs::path& file, const std::string& body);

void to_json(nlohmann::json& json, const QueryFacts& facts);
void from_json(const nlohmann::json& json, QueryFacts& facts);

}  // namespace reble
