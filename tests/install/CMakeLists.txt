# A project of a user's, which finds an installed weir through CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.13)
project(wordfreq C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(weir REQUIRED IMPORTED_TARGET weir)

add_executable(wordfreq wordfreq.c)
target_link_libraries(wordfreq PRIVATE PkgConfig::weir)
