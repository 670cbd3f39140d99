cmake_minimum_required(VERSION 3.25)
project(bough VERSION 0.1.0 LANGUAGES C ASM)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")

option(BOUGH_LTO "Optimise across files" OFF)
option(BOUGH_SANITIZE "Build with ASan and UBSan" OFF)
option(BOUGH_SANITIZE_THREADS "Build with TSan" OFF)
option(BOUGH_STRICT "Treat warnings as errors" OFF)
option(BOUGH_TESTS "Build the unit tests" OFF)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${BOUGH_LTO})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 BOUGH_VERSION="${PROJECT_VERSION}")
add_compile_options(-funwind-tables) # `bough test` needs them, and 32-bit Arm has none by default
if(BOUGH_SANITIZE)
  add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
elseif(BOUGH_SANITIZE_THREADS)
  add_compile_options(-Og -g1 -fsanitize=thread -Wno-tsan) # the one fence pairs with the kernel, not with a thread
  add_compile_definitions(XXH_NO_INLINE_HINTS=1) # -Og cannot follow them
  add_link_options(-fsanitize=thread)
endif()

set(warnings
    -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wcast-qual
    -Wformat=2 -Wundef -Wvla -Wpointer-arith $<$<BOOL:${BOUGH_STRICT}>:-Werror>)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_library(iberty iberty REQUIRED)
# Static where possible: loading these three would add 0.4 ms to the start of every command.
find_library(deflate NAMES libdeflate.a deflate REQUIRED)
find_library(curses NAMES libncursesw.a ncursesw REQUIRED)
find_library(terminfo NAMES libtinfo.a tinfo REQUIRED)
pkg_check_modules(traceevent REQUIRED libtraceevent)
include_directories(SYSTEM ${traceevent_INCLUDE_DIRS})
add_compile_definitions(XXH_INLINE_ALL)

# These are loaded at their first call: see src/library/lazy.h.
foreach(name archive debuginfod dw elf inih isal lzma opencsd_c_api pfm traceevent zstd Zydis)
  find_library(lib${name} ${name} REQUIRED)
  list(APPEND lazy_libraries ${lib${name}})
  execute_process(COMMAND ${CMAKE_READELF} --dynamic ${lib${name}} OUTPUT_VARIABLE tags COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "\\(SONAME\\)[^[]*\\[([^]]+)" soname "${tags}")
  string(TOUPPER lib${name} macro)
  add_compile_definitions(${macro}="${CMAKE_MATCH_1}")
endforeach()
file(WRITE ${CMAKE_BINARY_DIR}/lazy-libraries "${lazy_libraries}") # for scripts/make-deb

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.S)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$")
list(FILTER sources EXCLUDE REGEX "/src/record/emulator/plugin/")
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(FILTER sources EXCLUDE REGEX "/src/record/lookahead/(interpreter|tracer)/")
endif()
list(FILTER sources EXCLUDE REGEX "/src/image/disassembler_module\\.c$")
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS src/view/page/*.js src/view/page/*.css src/view/page/*.html)
set(page_embedder ${CMAKE_SOURCE_DIR}/src/view/page/embed.cmake)
add_custom_command(OUTPUT page_assets.c DEPENDS ${page_files} ${page_embedder}
                   COMMAND ${CMAKE_COMMAND} -Doutput=page_assets.c -P ${page_embedder})
add_library(bough_core STATIC ${sources} page_assets.c)
target_include_directories(bough_core PUBLIC src)
target_compile_options(bough_core PRIVATE ${warnings})
target_link_libraries(bough_core PUBLIC ${iberty} ${deflate} ${curses} ${terminfo} ${CMAKE_DL_LIBS} Threads::Threads m)

add_executable(bough src/cli/main.c)
target_compile_options(bough PRIVATE ${warnings})
target_link_libraries(bough PRIVATE bough_core)
# `bough test` looks for these names, also in a stripped program.
target_link_options(bough PRIVATE "LINKER:--export-dynamic-symbol=self_test_*")

# The plugin runs inside QEMU, which has no sanitizer's runtime. bough looks for it beside itself and in ../lib/bough.
file(GLOB plugin_sources CONFIGURE_DEPENDS src/record/emulator/plugin/*.c src/arch/*.c)
foreach(part base/arena base/error base/file base/hash base/memory base/notices base/string_pool base/table base/text
             library/lazy branch/branch branch/filter branch/ring branch/shadow_stack
             record/emulator/channel record/emulator/launch record/emulator/target record/map_line)
  list(APPEND plugin_sources src/${part}.c)
endforeach()
add_library(bough-qemu MODULE ${plugin_sources})
set_target_properties(bough-qemu PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_include_directories(bough-qemu PRIVATE src)
target_compile_options(bough-qemu PRIVATE ${warnings} -O2 -flto -fno-sanitize=all -ffunction-sections -fdata-sections)
target_link_options(bough-qemu PRIVATE -O2 -flto=auto -fno-sanitize=all LINKER:--gc-sections,--as-needed)
target_link_libraries(bough-qemu PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
add_dependencies(bough bough-qemu)

install(TARGETS bough)
install(TARGETS bough-qemu DESTINATION lib/bough)

# libopcodes is GPLv3, slow to load, and has a new soname in each release: only these modules link to it.
foreach(build "" -multiarch)
  set(module bough-opcodes${build})
  find_library(libopcodes${build} opcodes${build} REQUIRED)
  find_library(libbfd${build} bfd${build} REQUIRED)
  add_library(${module} MODULE src/image/disassembler_module.c)
  set_target_properties(${module} PROPERTIES PREFIX "")
  target_include_directories(${module} PRIVATE src)
  target_compile_options(${module} PRIVATE ${warnings})
  target_link_libraries(${module} PRIVATE ${libopcodes${build}} ${libbfd${build}} Threads::Threads)
  add_dependencies(bough ${module})
  install(TARGETS ${module} DESTINATION lib/bough)
endforeach()

# The program writes its own manual pages and completion scripts, from its option tables.
add_custom_command(OUTPUT share/zsh/site-functions/_bough DEPENDS bough
                   COMMAND rm -rf share
                   COMMAND mkdir -p share/man/man1 share/bash-completion/completions share/zsh/site-functions
                   COMMAND bough manual -o share/man/man1
                   COMMAND bough completion bash > share/bash-completion/completions/bough
                   COMMAND bough completion zsh > share/zsh/site-functions/_bough)
add_custom_target(manuals ALL DEPENDS share/zsh/site-functions/_bough)
install(DIRECTORY ${CMAKE_BINARY_DIR}/share/ DESTINATION share)
install(DIRECTORY docs/ DESTINATION share/doc/bough)

if(BOUGH_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
