"""Web frameworks for PHP, one a file."""

from scanner.languages.php.frameworks.laravel import Laravel

FRAMEWORKS = (Laravel(),)
