#pragma once

#include "commands/config.h"
#include "storage/any_storage.h"

namespace reble {

// A catalog and the storage of its tables.
struct Lake {
  Lake(const Config& config, const Environment& environment, const PythonSource& python,
       bool is_second = false)
      : storage(environment, config.metadata_cache, is_second),
        catalog(open_catalog(config, environment, storage, python)) {}

  AnyStorage storage;
  std::unique_ptr<Catalog> catalog;
  Warehouse warehouse{*catalog, storage, system_now_ms};
};

}  // namespace reble
