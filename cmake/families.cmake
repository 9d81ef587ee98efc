# A script: writes OUTPUT from TEMPLATE, with each `const JobFamily NAME =` that starts a line in FILES.
set(families "")
foreach(file ${FILES})
  file(READ ${file} text)
  string(REGEX MATCHALL "\nconst JobFamily [A-Za-z0-9_]+ =" found "${text}")
  list(APPEND families ${found})
endforeach()
list(TRANSFORM families REPLACE "\nconst JobFamily (.*) =" "\\1")
list(JOIN families ", " DECLARED)
list(TRANSFORM families PREPEND "&")
list(JOIN families ", " LISTED)
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT}) # or make would run this again in every build
