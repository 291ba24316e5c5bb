# Builds, groups and serialises records.
[range(120000) | {id: ., name: "user\(. % 5000)", tags: [. % 7, . % 11 | tostring]}]
| group_by(.name)
| map({name: .[0].name, tags: (map(.tags[]) | unique), text: tojson})
| length
