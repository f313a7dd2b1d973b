mod before_after;
mod debug_info;
mod differential;
mod planted_bugs;
mod preexec;
mod robustness;
