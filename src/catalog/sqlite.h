#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

struct sqlite3;

namespace reble {

// One connection to a SQLite file. Not thread-safe. Failures throw Error with Exit::Usage.
class Sqlite {
 public:
  explicit Sqlite(std::string path);

  // Values come back as text, with NULL as the empty string.
  std::vector<Strings> query(const std::string& sql, const Strings& parameters = {});
  // How many rows the last statement changed.
  [[nodiscard]] int changed_rows() const;
  // Ends the open transaction, if any, without effect.
  void roll_back() noexcept;

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace reble
