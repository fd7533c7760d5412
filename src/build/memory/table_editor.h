#pragma once

#include "build/memory/step.h"

namespace reble {

// Takes rows out of a step's table by their places, and adds others.
class TableEditor {
 public:
  // How the rows of a file go when most of it stays.
  enum class Removal : uint8_t {
    Rewrite,
    Mark,  // In a delete file, if the file is large and the table allows it.
  };

  // The files that the filter rules out are left alone.
  TableEditor(Stepper& step, const TableState& table, const Filter& filter = {});

  // The table's rows as `t`, with the further columns `pos` and `file`.
  [[nodiscard]] std::string rows() const;
  // `doomed` is a SELECT of `file` and `pos`, and `added` one of the table's columns.
  TableWrite write(const std::string& doomed, const std::string& added, Removal removal);

 private:
  [[nodiscard]] bool is_worth_marking(const ScanTask& task, int64_t doomed) const;
  std::string survivors(const std::vector<size_t>& files);
  std::vector<DataFile> write_marks(size_t file);

  Stepper& step_;
  TableState table_;
  Scan scan_;
  std::string file_column_;
};

}  // namespace reble
