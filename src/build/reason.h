#pragma once

#include <cstdint>
#include <string>

namespace reble {

// In the comments, "it" is the subject of the Reason.
enum class Cause : uint8_t {
  UpToDate,

  // The checkout has SQL that the table was not built from.
  NeverBuilt,
  Edited,
  UnknownSql,

  OtherWriter,

  // The branch has been told to do something, and has not finished.
  Afresh,
  Restated,
  Unfinished,

  // Something upstream has changed.
  InputGone,
  InputReplaced,
  InputRows,
  InputColumns,
  FileChanged,
  CheckoutFileChanged,  // It comes with the checkout, so that is an edit of a kind.
  BaseMoved,            // It is the base.
  ParentLeftStale,

  // The clock, or something else whose changes cannot be seen.
  RefreshAlways,
  RowsOfBase,  // It is the base.
  Unversioned,
  FileUnrecorded,
  FileMissing,
  TimeOfDay,
  LaterRows,
  NewDay,

  // Why a model is built though it is up to date, or is not built though it is stale.
  Forced,
  Named,
  Described,
  Renamed,  // It is the old name.
  CannotBind,
  AncestorFailed,

  // What a shortcut found.
  SameInputs,
  SameRows,
  SameColumns,
  NoRowChanged,
  OnlyNewFiles,
  OnlyChangedFiles,
  OnlyGroups,  // `count` values of it, a list of columns.
  FromKeptRows,
  RowsKeptAnew,
  ComputedWhole,  // It is the construct.

  // What a step did, to `count` rows or intervals.
  RowsAdded,
  RowsReplaced,
  RowsRemoved,
  RowsClosed,
  OnlyUnseenRows,
  AwaitsNewData,
  IntervalsComputed,  // It is their unit.
  Resumed,

  // Why a model may not be built at all.
  WouldForget,  // It is the kind that the table was built as.
  NoStepsOnEngine,
  NotRunnable,  // The model has the refusal itself.

  // What rules a shortcut out.
  InputsDiffer,
  Untracked,
  HasRefreshAlways,
  DefaultCollation,
  OnOtherEngine,
  SqlEdited,
  ShapeChanged,
  InputNotAsRead,
  BuiltOnOtherEngine,
  DayUnrecorded,
  TurnedOff,
  TooSmall,
  CostsMore,
  OrderIsRead,    // It is the reader.
  Construct,      // It is what the analysis of the query says.
  NotUnderstood,  // It is the engine's message.
  ValueFailed,
  RowsMissing,
};

enum class CauseGroup : uint8_t { Edit, OwnTable, Upstream, Time, Other };

CauseGroup group_of(Cause cause);

// Why a model is built or not, or in one way and not another.
struct Reason {
  Cause cause = Cause::UpToDate;
  std::string subject;  // The input, file or construct that it is about.
  int64_t count = 0;

  [[nodiscard]] bool is_edit() const { return group_of(cause) == CauseGroup::Edit; }
  [[nodiscard]] bool is_from_upstream() const { return group_of(cause) == CauseGroup::Upstream; }
  [[nodiscard]] bool is_time() const { return group_of(cause) == CauseGroup::Time; }
  // Time alone holds up no promote, since no build could keep up with it.
  [[nodiscard]] bool is_stale() const {
    return is_edit() || is_from_upstream() || group_of(cause) == CauseGroup::OwnTable;
  }
  [[nodiscard]] bool is_due_for_refresh() const { return is_stale() || is_time(); }

  [[nodiscard]] std::string words() const;
  auto operator<=>(const Reason&) const = default;
};

}  // namespace reble
