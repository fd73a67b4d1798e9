# Compiler settings, and the functions that turn a folder into a target.

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
add_link_options($<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)

# In a unity build g++ takes each source file for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

if(BACKSTOP_WERROR)
  add_compile_options(-Werror)
endif()

if(BACKSTOP_SANITIZE)
  add_compile_options(-fsanitize=${BACKSTOP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS BACKSTOP_SANITIZED)
  add_link_options(-fsanitize=${BACKSTOP_SANITIZE})
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)  # clang 14 cannot apply it to coroutines
else()
  add_compile_options(-fstack-protector-strong -fno-plt -ffunction-sections -fdata-sections)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)  # or -O2 vectorizes no loop over a string
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-mstringop-strategy=libcall)  # or short copies become `rep movs`, which is slow to start
  endif()
  if(APPLE)
    add_link_options(LINKER:-dead_strip)
  else()
    add_link_options(LINKER:--gc-sections LINKER:-z,relro,-z,now)
  endif()
endif()

if(BACKSTOP_PROFILE STREQUAL generate)
  add_compile_options(-fprofile-generate)
  add_link_options(-fprofile-generate)
elseif(BACKSTOP_PROFILE STREQUAL use)
  # What the training never ran is still optimized for speed. Threads make the counts inexact.
  add_compile_options(-fprofile-use -fprofile-partial-training -fprofile-correction -Wno-missing-profile -flto=auto)
  add_link_options(-flto=auto -Wno-odr)  # g++ 12 numbers the fields of a coroutine frame anew in each file
endif()

# g++ 12 reports overlaps and overflows inside std::string that cannot happen (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()

function(backstop_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

function(backstop_share_precompiled_header target)
  if(target STREQUAL text)
    target_precompile_headers(text PRIVATE <algorithm> <array> <atomic> <bitset> <chrono> <functional> <map>
                              <memory> <mutex> <optional> <span> <string> <variant> <vector> <fmt/format.h>)
  else()
    target_precompile_headers(${target} REUSE_FROM text)
  endif()
endfunction()

function(backstop_component name folder)
  backstop_sources(sources ${folder})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} ${ARGN})
  backstop_share_precompiled_header(${name})
endfunction()

# Writes a file that lists each one of a folder as {"NAME", "TEXT"}, for the target to include.
function(backstop_embed target folder output)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.html ${folder}/*.css ${folder}/*.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND rows "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${output} CONTENT "@rows@" @ONLY)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
