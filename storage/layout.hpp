#pragma once

// The entries of a data directory, which docs/storage.md specifies.
namespace storage::layout {

inline constexpr const char* format = "FORMAT";
inline constexpr const char* store = "store";
inline constexpr const char* spill = "spill";
inline constexpr const char* ballast = "ballast";
inline constexpr const char* witness = "SYNCED";
inline constexpr const char* default_backups = "backups";

// A cluster member's: who it is, and checkpoints that it sends or receives.
inline constexpr const char* identity = "MEMBER";
inline constexpr const char* checkpoints = "checkpoints";
inline constexpr const char* received = "received";

// A repair's. While the second is there, the old store and the new may each be half in place.
inline constexpr const char* repair_being_built = "repairing";
inline constexpr const char* unfinished_repair = "repaired";
inline constexpr const char* replaced_by_repairs = "damaged";

}  // namespace storage::layout
