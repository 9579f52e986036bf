"""Web frameworks for Java, one a file."""

from scanner.languages.java.frameworks.spring import Spring

FRAMEWORKS = (Spring(),)
