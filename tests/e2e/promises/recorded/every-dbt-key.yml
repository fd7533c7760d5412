# As every-key.yml, for a dbt project.
dbt: {project_dir: ., target: live, database: lake, views: inline, exclude: ["tag:slow"]}
