#pragma once

#include "base/error.h"
#include "catalog/catalog.h"
#include "storage/storage.h"

namespace reble {

// The current version of an Iceberg view.
struct View {
  struct Text {
    std::string dialect;  // In lower case.
    std::string sql;
  };

  TableName name;
  std::vector<Text> texts;
  std::string default_catalog;  // Empty: the one that holds the view.
  std::string default_space;
  Fields columns;
  // What the query called those columns when the view was made, if its engine noted that.
  Strings query_columns;
  // A hash of all but the name. A new comment or property leaves it as it is.
  std::string version;
};

using ViewPtr = std::shared_ptr<const View>;

// Both throw Error, naming the view, for metadata that cannot be read.
ViewPtr view_from_json(const TableName& name, const Json& metadata);
ViewPtr read_view(Storage& storage, const TableName& name, const std::string& metadata_location);

Error name_taken_by_view(const TableName& name);

}  // namespace reble
