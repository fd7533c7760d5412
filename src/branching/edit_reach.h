#pragma once

#include "build/site.h"
#include "publish/provenance.h"

namespace reble {

// Why a table of the branch may differ from what the base's SQL gives on the same inputs.
enum class ChangeReach : uint8_t {
  None,   // It was only brought up to date, if the branch built it at all.
  Order,  // It, or a table above it, was restated or started over.
  Edit,   // Its SQL, a file of the checkout or a migration changes it or a table above it.
};

// Works that out from what the builds have recorded.
class EditReach {
 public:
  EditReach(const BuildSite& site, const BranchView& view) : site_(site), view_(view) {}

  ChangeReach of(const TableName& table);
  // Leaving aside the tables above it.
  [[nodiscard]] ChangeReach own(const TableName& table) const;

 private:
  const BuildSite& site_;
  const BranchView& view_;
  std::map<TableName, ChangeReach> known_;
};

// For a key of Provenance::inputs.
TableName table_of_input(const std::string& text);

}  // namespace reble
