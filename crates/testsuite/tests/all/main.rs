mod before_after;
mod debug_info;
mod differential;
mod linked;
mod loading;
mod planted_bugs;
mod preexec;
mod robustness;
