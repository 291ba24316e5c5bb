heaptape_sources(sources)
heaptape_module(view SOURCES ${sources} USES heaptape_query)

# The page is bundled from web/, with the system's packages, so the build needs no network.
set(web ${PROJECT_SOURCE_DIR}/web)
find_program(ESBUILD esbuild HINTS ${web}/node_modules/.bin NO_CMAKE_FIND_ROOT_PATH)
find_path(NODE_MODULES d3-hierarchy/package.json NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/share/nodejs /usr/lib/node_modules ${web}/node_modules)
if(NOT ESBUILD OR NOT NODE_MODULES)
  message(FATAL_ERROR "The viewer needs esbuild and d3-hierarchy. Run scripts/build, install the "
    "packages esbuild and node-d3-hierarchy, or run 'npm ci' in web/.")
endif()

file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${web}/src/*)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/main)
add_custom_command(OUTPUT ${bundle}.js ${bundle}.css DEPENDS ${inputs} VERBATIM
  COMMAND ${ESBUILD} ${web}/src/main.ts --bundle --minify --target=es2020 --log-level=warning
    --alias:d3-hierarchy=${NODE_MODULES}/d3-hierarchy/src/index.js --outfile=${bundle}.js)
heaptape_embed(heaptape_view ${bundle}.js page_script.inc)
heaptape_embed(heaptape_view ${bundle}.css page_style.inc)
heaptape_embed(heaptape_view ${PROJECT_SOURCE_DIR}/licences/d3-hierarchy.txt page_notice.inc)
