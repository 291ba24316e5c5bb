# The manual page and the shells' completions, from the commands' own tables of options.
add_executable(heaptape-describe main.c completion.c manual.c values.c)
heaptape_host(heaptape-describe)
target_link_libraries(heaptape-describe PRIVATE heaptape_cli)

# describe(FORMAT TEMPLATE FOLDER NAME) fills the template, and installs it as FOLDER/NAME.
function(describe format template folder name)
  get_filename_component(template ${template} ABSOLUTE)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${output} DEPENDS heaptape-describe ${template} VERBATIM
    COMMAND heaptape-describe ${format} ${template} ${output})
  install(FILES ${output} DESTINATION ${folder})
  set(described ${described} ${output} PARENT_SCOPE)
endfunction()

string(TIMESTAMP today %Y-%m-%d UTC)
configure_file(manual.roff manual.roff @ONLY)

describe(manual ${CMAKE_CURRENT_BINARY_DIR}/manual.roff ${CMAKE_INSTALL_MANDIR}/man1 heaptape.1)
describe(bash completion.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions heaptape)
describe(zsh completion.zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _heaptape)
describe(fish completion.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d heaptape.fish)
# Under /usr, Debian's zsh searches only this folder.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_heaptape
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
add_custom_target(heaptape-descriptions ALL DEPENDS ${described})
